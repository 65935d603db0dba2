package state

import (
	"context"
	"strings"
	"time"

	"rollcall/domain/value"
)

// FactPrefix starts the name of a fact as a variable. Rollcall shows facts without it, as ansible_facts has them.
const FactPrefix = "ansible_"

// Facts is what Ansible last gathered on a machine, masked. It is zero if nothing was.
type Facts struct {
	GatheredAt time.Time `json:"gatheredAt,omitzero"`
	Values     value.Map `json:"facts"`
}

// Fact is one scalar among facts, named by its path. The items of a list share a name.
type Fact struct{ Name, Value string }

// SealedFacts is a machine's facts as runs get them, encrypted.
type SealedFacts struct {
	Machine    string
	GatheredAt time.Time
	Sealed     []byte
}

// FactTx stores facts, which go with their machine.
type FactTx interface {
	Facts(ctx context.Context, environment, machine string) (Facts, error)
	// SealedFacts returns those of the machines that have any.
	SealedFacts(ctx context.Context, environment string, machines []string) ([]SealedFacts, error)
	PutFacts(ctx context.Context, environment string, sealed SealedFacts, shown Facts) error
}

// Flat returns the facts as they are searched.
func (f Facts) Flat() []Fact { return appendFacts(nil, "", value.Mapping(f.Values)) }

func appendFacts(facts []Fact, name string, content value.Value) []Fact {
	if content.Text() != "" {
		return append(facts, Fact{Name: name, Value: content.Text()})
	}
	for _, member := range content.Members() {
		facts = appendFacts(facts, strings.Trim(name+"."+member.Name, "."), member.Value)
	}
	return facts
}
