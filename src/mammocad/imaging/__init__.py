"""From pixels to pixels: regions, masks, enhancement, segmentation."""
