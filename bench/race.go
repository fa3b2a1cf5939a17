package main

import (
	"fmt"
	"slices"
	"time"

	"sf2dbt/internal/fakeorg"
)

// A contestant is some work to time. Each run starts from a fresh copy of a site.
type contestant struct {
	name string
	from *site
	run  func(*site) sample
	// check, if set, looks at what each timed run left.
	check func(*site) error
	// rows is how many it handles, or 0 where a rate would mean nothing.
	rows int
	// warm says that the org has nothing to prepare for it, so that it needs no untimed run.
	warm bool
}

func (c contestant) named(format string, args ...any) contestant {
	c.name = fmt.Sprintf(format, args...)
	return c
}

// A network is how slow the org is. The zero value is as fast as loopback.
type network struct {
	latency, jobDuration time.Duration
	bandwidth            int
}

func (n network) apply(s *fakeorg.Settings) {
	s.Latency, s.JobDuration, s.Bandwidth = n.latency, n.jobDuration, n.bandwidth
}

// race times the contestants in turns, and prints and returns their medians.
// An untimed run first has the org make its pages, which it then serves from disk.
func (b *bench) race(contestants ...contestant) []sample {
	for _, c := range contestants {
		if !c.warm {
			s := c.from.clone()
			c.run(s)
			s.remove()
		}
	}
	samples := make([][]sample, len(contestants))
	for round := 1; round <= b.runs; round++ {
		for i, c := range contestants {
			samples[i] = append(samples[i], b.time(c, b.keep && round == b.runs))
		}
	}
	medians := make([]sample, len(contestants))
	for i := range medians {
		medians[i] = median(samples[i])
	}
	b.showCosts(contestants, medians)
	return medians
}

func (b *bench) time(c contestant, keep bool) sample {
	s := c.from.clone()
	if keep {
		b.note("%s: kept in %s", c.name, s.Dir)
	} else {
		defer s.remove()
	}
	s.Org.Configure(s.network.apply)
	cost := c.run(s)
	s.Org.Configure(network{}.apply)
	if c.check != nil {
		if err := c.check(s); err != nil {
			b.Fatalf("%s left wrong data: %v", c.name, err)
		}
	}
	return cost
}

func median(samples []sample) sample {
	of := func(figure func(sample) float64) float64 {
		var values []float64
		for _, s := range samples {
			values = append(values, figure(s))
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return sample{
		Wall: of(func(s sample) float64 { return s.Wall }), CPU: of(func(s sample) float64 { return s.CPU }),
		PeakMB: of(func(s sample) float64 { return s.PeakMB }), orgCPU: of(func(s sample) float64 { return s.orgCPU }),
		calls: of(func(s sample) float64 { return s.calls }), jobs: of(func(s sample) float64 { return s.jobs }),
	}
}
