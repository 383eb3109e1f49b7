"""Sizes past which input is refused at once. Each is well above real use."""

MAX_FILE_BYTES = 4 * 2**30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 1_000_000_000  # rows x columns, of a table or a design matrix: 8 GB of numbers

MAX_FORMULA_CHARACTERS = 2_000_000
MAX_NESTING = 50
MAX_TERMS = 60_000  # also the most columns in a design matrix
MAX_LEVELS = 1_000
MIN_CLUSTERS = 5
MAX_BASIS_COLUMNS = 100  # from one ns(), bs() or poly()

MAX_STUDY_VALUES = 200_000
MAX_SCENARIOS = 2_000
MAX_STORED_DRAW_BYTES = 2**30  # not refused: past it, each job makes its own draws
MAX_JOBS = 200_000
MAX_ESTIMATES = 20_000_000  # scenarios x replicates x estimators
