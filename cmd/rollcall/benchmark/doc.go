// Package benchmark measures the built binary against baselines, on Linux. Run it
// with make bench. A benchmark is one call of compare with two pieces of work.
package benchmark
