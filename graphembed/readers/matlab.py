"""A script that writes one matrix of the .mat file on standard input to standard output, as a SciPy .npz.

It runs in a process of its own because a damaged file can crash SciPy's reader.
"""

import io
import sys

import scipy.sparse as sp
from scipy.io import loadmat

if __name__ == "__main__":
    variable, converted = sys.argv[1], io.BytesIO()
    contents = loadmat(io.BytesIO(sys.stdin.buffer.read()), spmatrix=False)
    names = [name for name in contents if not name.startswith("__")]
    if variable not in names and len(names) != 1:
        sys.exit(f"it has no variable {variable!r} among {names}")
    matrix = sp.csc_array(contents[variable if variable in names else names[0]])
    sp.save_npz(converted, matrix, compressed=False)
    sys.stdout.buffer.write(converted.getvalue())
