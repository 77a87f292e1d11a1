# Study 1: do the controls or the number of features matter?
controls: [matched, blob]
n_features: [3, 6, 14]
n_permutations: 0
