"""Each cause's Shapley share of a linear model's adjusted R squared."""

import math
from itertools import combinations

import numpy as np


def explained(products: np.ndarray, chosen: tuple[int, ...]) -> np.ndarray:
    """Give R squared for the chosen causes.

    `products` is (genes, causes + 1, causes + 1): the sums of products of the residuals, with the expression last.
    """
    among, with_expression = products[:, chosen][:, :, chosen], products[:, chosen, -1]
    weights = np.linalg.solve(among, with_expression[..., None])[..., 0]
    return np.clip((weights * with_expression).sum(axis=1) / products[:, -1, -1], 0, 1)


def shapley_shares(products: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Average, over all orders of the causes, what each adds to adjusted R squared. Give (genes, causes).

    `freedom` is what the strata and covariates leave of the degrees of freedom.
    """
    count = products.shape[1] - 1
    shares = np.zeros((len(products), count))
    for size in range(1, count + 1):
        for chosen in combinations(range(count), size):
            adjusted = 1 - (1 - explained(products, chosen)) * freedom / (freedom - size)
            # In some orders a member completes this set, and in some another cause is added to it.
            for cause in range(count):
                if cause in chosen:
                    shares[:, cause] += adjusted / (count * math.comb(count - 1, size - 1))
                else:
                    shares[:, cause] -= adjusted / (count * math.comb(count - 1, size))
    return shares
