"""Default settings and limits. This module imports nothing, so any other module may import it."""

# Encoder defaults. Other values give another space, in which saved vectors are not comparable.
WIDTH = 2**18
NONZEROS = 2
SEED = 0

# Classifier defaults.
METHOD = "refined"
SVM_COST = "auto"  # The `cost` setting: the SVM parameter C.
USE_IDF = "auto"  # The `rarity` setting: IDF weighting.
CLASS_BALANCE = 0.5
REJECTION_RATE = 0.005  # The `reject` setting: the target false rejection rate.

# The largest dense array that one call may allocate: 4 GiB.
MAX_DENSE_BYTES = 2**32

MIN_EXAMPLE_WEIGHT = 1e-6
MAX_EXAMPLE_WEIGHT = 1e6

# The column names that the command line tries, in this order.
TEXT_COLUMN_NAMES = ("text", "message", "sentence", "utterance", "body")
LABEL_COLUMN_NAMES = ("label", "labels", "category", "intent", "class", "cats")
