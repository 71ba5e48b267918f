# cython: language_level=3
"""The structs of cycle_structs.pxd as NumPy types: a control cycle's RECORD, and a command's ORDER.

WHOLE_RECORD goes on with the fields that only the saved state reads.
"""

import numpy as np

cdef Record _record
cdef Order _order

WHOLE_RECORD = np.asarray(<Record[:1]>&_record).dtype
RECORD = np.dtype(WHOLE_RECORD.descr[: WHOLE_RECORD.names.index("drive_notes")])
ORDER = np.asarray(<Order[:1]>&_order).dtype
