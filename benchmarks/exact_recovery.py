"""Table 1 of Lu et al. (CVPR 2016) for n = 100: a tensor of tubal rank 10 with 10% or 20% of its entries hit by ±1."""

import numpy as np

import tcomplete

N, RANK = 100, 10


def main():
    rng = np.random.default_rng(0)
    for share in (0.1, 0.2):
        left, right = (np.fft.fft(rng.normal(0, N**-0.5, shape)) for shape in [(N, RANK, N), (RANK, N, N)])
        low = np.fft.ifft(np.einsum("irk,rjk->ijk", left, right)).real
        sparse = (rng.random(low.shape) < share) * rng.choice([-1.0, 1.0], low.shape)
        result = tcomplete.denoise(low + sparse, method="trpca-tnn", tol=1e-8)
        rank = np.linalg.matrix_rank(np.fft.fft(result.restored).transpose(2, 0, 1)).max()
        error = np.linalg.norm(result.restored - low) / np.linalg.norm(low)
        print(
            f"{share:.0%}: tubal rank {rank}, error {error:.1e}, {result.iterations} iterations, {result.seconds:.1f} s"
        )


if __name__ == "__main__":
    main()
