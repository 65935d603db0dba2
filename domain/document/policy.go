package document

import (
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Policy says how a node set is rolled out.
type Policy struct {
	// BatchSize is how many machines run at once. Without it, all do.
	BatchSize *Amount `json:"batchSize,omitempty"`
	// MaxFailures is how many machines may fail before no further batch starts.
	MaxFailures Amount `json:"maxFailures,omitzero"`
	// MaxSurge is how many VMs a pool may have beyond its replicas.
	MaxSurge *Surge `json:"maxSurge,omitempty"`
	// MaxUnavailable is how many of its replicas a pool may lack.
	MaxUnavailable *Amount `json:"maxUnavailable,omitempty"`
	// TaskTimeout is how long one task may take on one machine. Without it, there is no limit.
	TaskTimeout Duration `json:"taskTimeout,omitzero"`
	// BatchTimeout is how long the playbooks may take on one batch. Without it, there is no limit.
	BatchTimeout Duration `json:"batchTimeout,omitzero"`
	Guards
}

func (p *Policy) validate(at source.Place, report *fault.Report) {
	p.Guards.validate(at, report)
	if p.TaskTimeout.Duration%time.Second != 0 {
		report.Errorf(at.Field("taskTimeout"), "Ansible limits a task in whole seconds; write a time such as 30s or 10m")
	}
	if p.BatchSize != nil && p.BatchSize.Number == 0 {
		report.Errorf(at.Field("batchSize"), "a batch needs at least one machine; leave this field out to run all at once")
	}
}
