package source

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	maxDepth = 100
	// Aliases may expand a file to this weight: enough for every node of a fleet
	// to merge in a page of shared variables. A value weighs its bytes plus nodeWeight.
	baseBudget   = 32 << 20
	budgetFactor = 40
	maxBudget    = 1 << 30
	nodeWeight   = 16
)

var (
	errAliasBomb = errors.New("aliases expand this file to far more than its size; put shared values in a VarSet instead")
	errAliasLoop = errors.New("this alias is inside the value that it names; remove it")
	errTooDeep   = fmt.Errorf("values are nested more than %d levels deep; flatten them", maxDepth)
)

// guard weighs documents as if their aliases were expanded, without expanding them.
type guard struct {
	budget  int
	anchors map[*yaml.Node]extent
}

type extent struct{ weight, height int }

func newGuard(fileSize int) *guard {
	return &guard{budget: min(baseBudget+budgetFactor*fileSize, maxBudget), anchors: map[*yaml.Node]extent{}}
}

// check charges a document to the file's budget, and returns the node that breaks a limit.
func (g *guard) check(root *yaml.Node) (*yaml.Node, error) {
	size, culprit, err := g.measure(root, 0)
	g.budget -= size.weight
	return culprit, err
}

func (g *guard) measure(node *yaml.Node, depth int) (extent, *yaml.Node, error) {
	size := extent{weight: nodeWeight + len(node.Value)}
	if node.Kind == yaml.AliasNode {
		var finished bool
		if size, finished = g.anchors[node.Alias]; !finished {
			return size, node, errAliasLoop
		}
	}
	if depth+size.height > maxDepth {
		return size, node, errTooDeep
	}
	for _, child := range node.Content {
		inner, culprit, err := g.measure(child, depth+1)
		if err != nil {
			return size, culprit, err
		}
		size = extent{weight: size.weight + inner.weight, height: max(size.height, inner.height+1)}
		if size.weight > g.budget {
			return size, child, errAliasBomb
		}
	}
	if node.Anchor != "" {
		g.anchors[node] = size
	}
	return size, nil, nil
}
