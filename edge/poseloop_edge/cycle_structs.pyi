import numpy as np

RECORD: np.dtype[np.void]
WHOLE_RECORD: np.dtype[np.void]
ORDER: np.dtype[np.void]
