# Study 2: do longer lists help? Each point runs its own nested cross-validation.
list_length: [3, 5, 10]
n_holdouts: 1
nested_repeats: 1
