"""The figures that the papers print, from their own plants. Nothing is computed from them."""

HEATER = {
    # Tables 4 and 5: threshold; accuracy on training, validation, healthy test and changed rows.
    "elm": (0.3512, 0.9925, 0.9151, 0.8958, 0.9316),
    "bp": (0.2349, 0.9949, 0.9190, 0.9513, 0.9267),
    "bp-deep": (0.2462, 0.9945, 0.9117, 0.9537, 0.9716),
    "lstm": (0.3908, 0.9958, 0.9924, 0.9957, 0.9927),
    "pca-t2": (9.2104, 0.9958, 0.9820, 0.9925, 0.9506),
    "pca-spe": (6.2763, 0.9777, 0.9492, 0.9883, 0.3097),
    "ga-elm": (0.3981, 0.9911, 0.9833, 0.9860, 0.9888),
    "pca-bp": (1.7658, 0.9869, 0.9576, 0.9856, 0.9248),
    "sdsae-bp": (0.2763, 0.9967, 0.9863, 0.9958, 1.0),
}
HEATER_RMSE = (0.0922, 0.1006)
"""Table 3: SDSAE-BP on the training and the validation rows, in K."""
SWINGS = {"TTD": "-3.5 to -0.5", "k": "1,200 to 2,800"}

GAINS = {
    # Table 2.
    "exhaust_pressure": 0.8248,
    "reheat_pressure": 0.7883,
    "main_steam_temperature": 0.7634,
    "first_stage_temperature": 0.7459,
    "main_steam_pressure": 0.7251,
    "reheat_temperature": 0.4868,
    "extraction_pressure": 0.4856,
    "valve_position": 0.4705,
    "main_steam_flow": 0.4691,
    "load": 0.4667,
    "exhaust_temperature": 0.4655,
    "first_stage_pressure": 0.4427,
}
KEPT_TRAINING = {8: 0.9764, 9: 0.9797, 10: 0.9838, 11: 0.9839, 12: 0.9798, 13: 0.9797}
"""Table 4: accuracy on the training rows, by the number of tags kept."""
SELECTED = {
    # Tables 4 and 5: Acc_nor and Acc_abn for 8 tags kept, 9, and so on.
    "hig": (
        (0.9889, 0.9906, 0.9942, 0.9924, 0.9905, 0.9895),
        (0.9985, 0.9986, 1.0, 0.9989, 0.9983, 0.9978),
    ),
    "spearman": (
        (0.9713, 0.9787, 0.9801, 0.9880, 0.9812),
        (0.9866, 0.9897, 0.9899, 0.9901, 0.9874),
    ),
    "entropy": ((0.9864, 0.9879, 0.9898, 0.9881, 0.9882), (0.9912, 0.9918, 0.9911, 0.9896, 0.9876)),
    "cosine": ((0.9877, 0.9897, 0.9869, 0.9873, 0.9825), (0.9931, 0.9908, 0.9905, 0.9901, 0.9914)),
}
TURBINE = {
    # Tables 6 and 7: Acc_nor and Acc_abn.
    "cae-hig": (0.9942, 1.0),
    "gru": (0.9506, 0.9890),
    "lstm": (0.9654, 0.9808),
    "cnn": (0.9756, 0.9908),
    "mlp": (0.9653, 0.9871),
    "elm": (0.9802, 0.9801),
    "gru with HIG": (0.9686, 0.9901),
    "lstm with HIG": (0.9801, 0.9908),
    "cnn with HIG": (0.9836, 0.9964),
    "mlp with HIG": (0.9815, 0.9936),
    "elm with HIG": (0.9864, 0.9922),
}
TURBINE_THRESHOLD = 1.21
