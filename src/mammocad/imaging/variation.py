"""A film as another machine might have shown it, to teach a detector what does not matter."""

import cv2
import numpy as np

from mammocad.arrays import Pixels
from mammocad.imaging.candidates import shrink
from mammocad.imaging.nipple import find_nipple
from mammocad.imaging.sampling import blur
from mammocad.imaging.standard import PIXEL_MM, StandardFilm, skin_distance


def varied(film: StandardFilm, digital: bool, random: np.random.Generator) -> StandardFilm:
    """A copy at another magnification and on another grey curve; its points lead back as before.

    It is also blurred or sharpened, and given noise. If ``digital``, it is instead processed as
    digital mammograms are: the thin rim is lifted, broad shading flattened and detail raised.
    Half of all copies get a nipple that is not in profile, and so looks like a small mass.

    Examples
    --------
    >>> from mammocad.imaging.phantoms import breast_phantom
    >>> from mammocad.imaging.standard import standard_film
    >>> film = standard_film(breast_phantom(size=256).image, 0.8)
    >>> varied(film, True, np.random.default_rng(0)).pixels.shape == film.pixels.shape
    False
    """
    old_size = np.array(film.pixels.shape[::-1])
    size = np.rint(old_size * np.exp(random.uniform(-0.25, 0.25))).astype(int).tolist()
    step = film.step * old_size / size
    origin = film.origin + (step - film.step) / 2
    pixels: Pixels = cv2.resize(film.pixels, size, interpolation=cv2.INTER_CUBIC)
    breast, pectoral = (
        cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        for mask in (film.breast, film.pectoral)
    )
    depth = skin_distance(breast)
    deep = depth >= min(10, depth.max() / 2)

    def levelled(values: Pixels) -> Pixels:
        fat, dense = np.percentile(values[deep][::5], [5, 99]).tolist()
        return np.asarray((values - fat) / max(dense - fat, 0.01))

    if random.random() < 0.5:
        pixels += _nipple_in_view(depth, find_nipple(film).y * size[1] / old_size[1], random)
    bend = random.uniform(-0.9, 1.1)
    pixels = levelled(np.where(pixels < 0, pixels, np.expm1(bend * pixels.clip(0, 3)) / bend))
    if digital:
        sigma = random.uniform(3, 9)
        total, share = (blur(shrink(v, 4 * PIXEL_MM), sigma) for v in (pixels * breast, breast))
        shading = cv2.resize(total / (share + 1e-3), size)
        rim = np.minimum(shading - float(np.percentile(shading[deep][::5], 30)), 0)
        pixels -= rim + random.uniform(0, 0.6) * shading
        pixels += random.uniform(0, 1.5) * (pixels - blur(pixels, random.uniform(1, 4)))
        air = -random.uniform(0.1, 0.6)
        pixels = blur(np.where(breast, np.maximum(levelled(pixels), 0.6 * air), air), 0.4)
    else:
        pixels += random.uniform(-1, 0.7) * (pixels - blur(pixels, 1))
        pixels += random.uniform(0, 0.012) * random.standard_normal(pixels.shape, np.float32)
    return StandardFilm(pixels, breast, pectoral, tuple(origin), tuple(step))


def _nipple_in_view(depth: Pixels, row: float, random: np.random.Generator) -> Pixels:
    """A round shadow just within the skin, near the nipple's ``row``."""
    y = int(np.clip(row + random.normal(0, 12) / PIXEL_MM, 0, len(depth) - 1))
    x = np.flatnonzero(depth[y] >= min(random.uniform(1, 11), depth[y].max()))[-1]
    down, across = (np.arange(n, dtype=np.float32) for n in depth.shape)
    apart = np.hypot(across - int(x), down[:, None] - y) * PIXEL_MM / random.uniform(3, 6)
    return random.uniform(0.1, 0.4) * blur(np.sqrt(np.maximum(1 - apart**2, 0)), 1.2)
