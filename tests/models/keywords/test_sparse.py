import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from models.keywords.sparse import strongest_product


@pytest.mark.parametrize("seed", range(20))
def test_the_strongest_product_is_the_top_of_the_dense_one(seed):
    rng = np.random.default_rng(seed)
    rows, middle, columns, count = rng.integers(1, 30, 4).tolist()
    left, right = (
        csr_array(random_array(shape, density=rng.random(), rng=rng, dtype=np.float32))
        for shape in ((rows, middle), (middle, columns))
    )
    found, dense = strongest_product(left, right, count), left.toarray() @ right.toarray()
    for row in range(rows):
        entries = slice(*found.indptr[row : row + 2])
        best = np.sort(dense[row][dense[row] > 0])[::-1][:count]
        np.testing.assert_allclose(found.data[entries], best, rtol=1e-5)
        np.testing.assert_allclose(dense[row, found.indices[entries]], best, rtol=1e-5)
