package benchmark

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"runtime/debug"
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
	report(b, "ms", "time", us.seconds*1000, them.seconds*1000)
	if us.peakMiB > 0 {
		report(b, "MiB", "memory", us.peakMiB, them.peakMiB)
	}
}

// report gives the ratio the way round that is above 1.
func report(b *testing.B, unit, quantity string, ours, theirs float64) {
	b.ReportMetric(ours, unit)
	b.ReportMetric(theirs, unit+"-baseline")
	if ours < theirs {
		b.ReportMetric(theirs/ours, "times-less-"+quantity)
	} else {
		b.ReportMetric(ours/theirs, "times-the-"+quantity)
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
		forgetOwnPeak(b)
		start := time.Now()
		if err := command.Run(); err != nil {
			b.Fatalf("%s: %v\n%s", program, err, &problems)
		}
		return cost{time.Since(start).Seconds(), peakMiB(command.ProcessState)}
	}
}

func peakMiB(state *os.ProcessState) float64 {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// forgetOwnPeak keeps Linux from giving a child this process's peak memory as its own.
func forgetOwnPeak(b *testing.B) {
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		b.Fatal(err)
	}
}

// timed returns work that is done in this process, or asked of a server.
func timed(do func()) work {
	return func() cost {
		start := time.Now()
		do()
		return cost{seconds: time.Since(start).Seconds()}
	}
}
