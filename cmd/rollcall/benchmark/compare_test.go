package benchmark

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"
)

var rounds = flag.Int("rounds", 3, "how often each side of a comparison runs")

// cost is what one run of some work took.
type cost struct {
	seconds float64
	peakMiB float64 // zero where it is not measured
}

type work func() cost

// compare runs the two alternately, so that both meet the same load, and reports medians and their ratios.
func compare(b *testing.B, rollcall, baseline work) {
	var ours, theirs []cost
	for range *rounds {
		ours, theirs = append(ours, rollcall()), append(theirs, baseline())
	}
	us, them := median(ours), median(theirs)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(us.seconds, "s")
	b.ReportMetric(them.seconds, "s-baseline")
	b.ReportMetric(them.seconds/us.seconds, "times-faster")
	if us.peakMiB > 0 {
		b.ReportMetric(us.peakMiB, "MiB")
		b.ReportMetric(them.peakMiB, "MiB-baseline")
		b.ReportMetric(them.peakMiB/us.peakMiB, "times-smaller")
	}
}

func median(costs []cost) cost {
	var seconds, peaks []float64
	for _, c := range costs {
		seconds, peaks = append(seconds, c.seconds), append(peaks, c.peakMiB)
	}
	slices.Sort(seconds)
	slices.Sort(peaks)
	return cost{seconds[len(costs)/2], peaks[len(costs)/2]}
}

// process returns the work of a command that writes to a file.
func process(b *testing.B, output, program string, arguments ...string) work {
	return func() cost {
		file, err := os.Create(output)
		if err != nil {
			b.Fatal(err)
		}
		defer file.Close()
		var problems bytes.Buffer
		command := exec.CommandContext(b.Context(), program, arguments...)
		command.Stdout, command.Stderr, command.Env = file, &problems, append(os.Environ(), "LC_ALL=C.UTF-8")
		start := time.Now()
		if err := command.Run(); err != nil {
			b.Fatalf("%s: %v\n%s", program, err, &problems)
		}
		return cost{time.Since(start).Seconds(), peakMiB(command.ProcessState)}
	}
}

func peakMiB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" { // in bytes, where Linux has kilobytes
		peak /= 1024
	}
	return peak / 1024
}
