package server

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"rollcall/domain/access"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

const scrapeTimeout = 10 * time.Second

// Anyone can read the metrics, so they hold counts and no names.
var (
	databaseUp  = prometheus.NewDesc("rollcall_database_up", "Whether the database answered this scrape.", nil, nil)
	machines    = prometheus.NewDesc("rollcall_machines", "Machines, by how their last run went.", []string{"state"}, nil)
	outOfDate   = prometheus.NewDesc("rollcall_machines_out_of_date", "Machines that a rollout would run.", nil, nil)
	missing     = prometheus.NewDesc("rollcall_machines_missing", "VMs that pools lack. They count as out of date, and have no state.", nil, nil)
	unreachable = prometheus.NewDesc("rollcall_machines_unreachable", "Machines that did not answer their last run, or whose VM is down.", nil, nil)
	drifted     = prometheus.NewDesc("rollcall_machines_drifted", "Machines that a dry run found changed.", nil, nil)
	setsByPhase = prometheus.NewDesc("rollcall_node_sets", "Node sets, by the phase of their latest rollout or job.", []string{"phase"}, nil)
)

func newMetrics(service *fleet.Service) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), fleetCollector{service})
	return registry
}

// fleetCollector reads the database at each scrape, so every server reports the whole fleet.
type fleetCollector struct{ service *fleet.Service }

func (fleetCollector) Describe(to chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{databaseUp, machines, outOfDate, missing, unreachable, drifted, setsByPhase} {
		to <- description
	}
}

func (c fleetCollector) Collect(to chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, count int, labels ...string) {
		to <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(count), labels...)
	}
	statuses, err := c.statuses()
	if err != nil {
		gauge(databaseUp, 0)
		return
	}
	var total fleet.Census
	phases := map[rollout.Phase]int{"none": 0, rollout.Waiting: 0, rollout.Running: 0, rollout.Paused: 0, rollout.Succeeded: 0, rollout.Failed: 0, rollout.Cancelled: 0}
	for _, status := range statuses {
		total.Add(status.Machines)
		if status.Latest == nil {
			phases["none"]++
		} else {
			phases[status.Latest.Phase]++
		}
	}
	gauge(databaseUp, 1)
	gauge(outOfDate, total.OutOfDate)
	gauge(missing, total.Missing)
	gauge(unreachable, total.Unreachable)
	gauge(drifted, total.Drifted)
	for _, state := range fleet.MachineStates() {
		gauge(machines, total.ByState[state], string(state))
	}
	for phase, count := range phases {
		gauge(setsByPhase, count, string(phase))
	}
}

func (c fleetCollector) statuses() (all []fleet.Status, _ error) {
	ctx, cancel := context.WithTimeout(access.WithActor(context.Background(), access.Actor{Name: fleet.SystemName, Role: access.Viewer}), scrapeTimeout)
	defer cancel()
	environments, err := c.service.Environments(ctx)
	for _, environment := range environments {
		statuses, err := c.service.Statuses(ctx, environment)
		if err != nil {
			return nil, err
		}
		all = append(all, statuses...)
	}
	return all, err
}
