// Kadane's algorithm on every choice of a cuboid's slices and rows, in float64.
// Sixteen last rows share a pass, in vector registers; each pair of slices costs one addition a cell.
#include <algorithm>
#include <vector>

typedef double Vector __attribute__((vector_size(32), aligned(8)));

extern "C" double kadane(const float* volume, long depth, long height, long width) {
    // Of the slices first to last: the sums above each row, and the same with 16 rows side by side.
    const long blocks = (height + 15) / 16, area = (height + 1) * width, turned = blocks * 16 * width;
    std::vector<double> slices(depth * (area + turned)), slab(area + turned);
    for (long z = 0; z < depth; ++z) {
        double* above = &slices[z * (area + turned)];
        for (long y = 0; y < height; ++y)
            for (long x = 0; x < width; ++x)
                above[(y + 1) * width + x] = above[y * width + x] + volume[(z * height + y) * width + x];
        for (long y = 0; y < 16 * blocks; ++y)
            for (long x = 0; x < width; ++x)
                above[area + (y / 16 * width + x) * 16 + y % 16] = above[std::min(y + 1, height) * width + x];
    }
    double best = 0;
    for (long first = 0; first < depth; ++first) {
        std::fill(slab.begin(), slab.end(), 0.0);
        for (long last = first; last < depth; ++last) {
            for (long i = 0; i < area + turned; ++i) slab[i] += slices[last * (area + turned) + i];
            for (long block = 0; block < blocks; ++block) {
                const Vector* bottoms = reinterpret_cast<const Vector*>(&slab[area + block * 16 * width]);
                for (long top = 0; top < std::min(16 * block + 16, height); ++top) {
                    Vector zero = {}, run[4] = {}, peak[4] = {};
                    for (long x = 0; x < width; ++x)
                        for (int v = 0; v < 4; ++v) {
                            run[v] = (run[v] > zero ? run[v] : zero) + (bottoms[4 * x + v] - slab[top * width + x]);
                            peak[v] = peak[v] > run[v] ? peak[v] : run[v];
                        }
                    for (long lane = std::max(0L, top - 16 * block); lane < 16; ++lane)
                        best = std::max(best, peak[lane / 4][lane % 4]);
                }
            }
        }
    }
    return best;
}
