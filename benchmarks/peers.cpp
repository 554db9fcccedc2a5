// The C++ searches that subwindow is timed against. Each goes from the array to the best sum.
#include <dlib/optimization/max_sum_submatrix.h>

#include <malloc.h>

#include <algorithm>
#include <vector>

template <typename T>
void dlib_box(const T* scores, long height, long width, long* box) {
    auto found = dlib::max_sum_submatrix(dlib::mat(scores, height, width), 1);
    dlib::rectangle r = found.empty() ? dlib::rectangle(0, 0, -1, -1) : found[0];
    box[0] = r.left(), box[1] = r.top(), box[2] = r.right() + 1, box[3] = r.bottom() + 1;
}

// Kadane's algorithm on every pair of rows, with 16 bottom rows in vector registers at a time.
// Like dlib, it sums in float64.
template <typename T>
void kadane_box(const T* scores, long height, long width, long* box) {
    typedef double Vector __attribute__((vector_size(32), aligned(8)));
    std::vector<double> above((height + 1) * width), block(16 * width);
    for (long y = 0; y < height; ++y)
        for (long x = 0; x < width; ++x)
            above[(y + 1) * width + x] = above[y * width + x] + scores[y * width + x];
    double best = 0;
    box[0] = box[1] = box[2] = box[3] = 0;
    for (long first = 1; first <= height; first += 16) {
        for (long x = 0; x < width; ++x)
            for (long lane = 0; lane < 16; ++lane)
                block[16 * x + lane] = above[std::min(first + lane, height) * width + x];
        const Vector* bottoms = reinterpret_cast<const Vector*>(block.data());
        for (long top = 0; top < std::min(first + 15, height); ++top) {
            Vector zero = {}, run[4] = {}, peak[4] = {};
            for (long x = 0; x < width; ++x)
                for (int v = 0; v < 4; ++v) {
                    run[v] = (run[v] > zero ? run[v] : zero) +
                             (bottoms[4 * x + v] - above[top * width + x]);
                    peak[v] = peak[v] > run[v] ? peak[v] : run[v];
                }
            for (long lane = 0; lane < 16; ++lane)
                if (long end = std::min(first + lane, height);
                    end > top && peak[lane / 4][lane % 4] > best)
                    best = peak[lane / 4][lane % 4], box[1] = top, box[3] = end;
        }
    }
    double run = 0, peak = 0;
    for (long x = 0, start = 0; x < width; ++x) {
        if (run <= 0) run = 0, start = x;
        run += above[box[3] * width + x] - above[box[1] * width + x];
        if (run > peak) peak = run, box[0] = start, box[2] = x + 1;
    }
}

// Kadane's algorithm, a column at a time, on every pair of lines along the longer side.
template <typename T>
void scalar_box(const T* scores, long height, long width, long* box) {
    const bool turned = height > width;
    const long lines = turned ? width : height, length = turned ? height : width;
    const long across = turned ? 1 : width, along = turned ? width : 1;
    std::vector<double> sums(lines > 1 ? length : 0);
    double best = 0;
    box[0] = box[1] = box[2] = box[3] = 0;
    for (long first = 0; first < lines; ++first)
        for (long last = first; last < lines; ++last) {
            double run = 0;
            for (long x = 0, start = 0; x < length; ++x) {
                double column = scores[last * across + x * along] + (last > first ? sums[x] : 0);
                if (last + 1 < lines) sums[x] = column;
                start = run > 0 ? start : x;
                run = std::max(run, 0.0) + column;
                if (run > best) {
                    best = run;
                    box[turned] = start, box[2 + turned] = x + 1;
                    box[!turned] = first, box[2 + !turned] = last + 1;
                }
            }
        }
}

// Every position of every size in `sizes` (pairs of width, height), over an integral image.
template <typename T>
double scan(const T* scores, long height, long width, const long* sizes, long count) {
    const long stride = width + 1;
    std::vector<double> integral((height + 1) * stride);
    for (long y = 0; y < height; ++y) {
        double row = 0;
        for (long x = 0; x < width; ++x)
            integral[(y + 1) * stride + x + 1] =
                integral[y * stride + x + 1] + (row += scores[y * width + x]);
    }
    double best = -1e300;
    for (long i = 0; i < count; ++i)
        for (long y = 0, w = sizes[2 * i], h = sizes[2 * i + 1]; y + h <= height; ++y) {
            const double *top = &integral[y * stride], *bottom = top + h * stride;
#pragma omp simd reduction(max : best)
            for (long x = 0; x <= width - w; ++x) {
                double sum = bottom[x + w] - bottom[x] - top[x + w] + top[x];
                best = sum > best ? sum : best;
            }
        }
    return best;
}

#define EXPORT(T, name)                                                                          \
    extern "C" void dlib_##name(T* a, long h, long w, long* box) { dlib_box(a, h, w, box); }     \
    extern "C" void kadane_##name(T* a, long h, long w, long* box) { kadane_box(a, h, w, box); } \
    extern "C" void scalar_##name(T* a, long h, long w, long* box) { scalar_box(a, h, w, box); } \
    extern "C" double scan_##name(T* a, long h, long w, long* s, long n) { return scan(a, h, w, s, n); }
EXPORT(float, float32)
EXPORT(double, float64)

// dlib copies the map twice. On fresh pages from the system, that would take most of its time.
extern "C" void reuse_memory() { mallopt(M_MMAP_MAX, 0), mallopt(M_TRIM_THRESHOLD, 1 << 30); }
