package web

import (
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// Chain is the promotions that lead on from one node set, each after the one that feeds it.
type Chain []*fleet.Promotion

// Chains sorts promotions into chains.
func Chains(promotions []*fleet.Promotion) (chains []Chain) {
	onward, isFed := map[document.Key][]*fleet.Promotion{}, map[document.Key]bool{}
	for _, promotion := range promotions {
		onward[promotion.From], isFed[promotion.NodeSet] = append(onward[promotion.From], promotion), true
	}
	for head := range onward {
		if isFed[head] {
			continue
		}
		chain := Chain(onward[head])
		for i := 0; i < len(chain); i++ {
			chain = append(chain, onward[chain[i].NodeSet]...)
		}
		chains = append(chains, chain)
	}
	return chains
}

// Name is that of the node set at the chain's head.
func (c Chain) Name() string { return pathOf(c[0].From) }

// title joins with an arrow each node set that is fed by the one before it.
func (c Chain) title() string {
	var title strings.Builder
	for i, promotion := range c {
		if i > 0 && c[i-1].NodeSet != promotion.From {
			title.WriteString("; ")
		}
		if i == 0 || c[i-1].NodeSet != promotion.From {
			title.WriteString(pathOf(promotion.From))
		}
		title.WriteString(" → " + pathOf(promotion.NodeSet))
	}
	return shorten(title.String(), 200)
}

// pathOf names a node set as a promotion or a grant does.
func pathOf(set document.Key) string { return set.Environment + "/" + set.Name }

// documentOf returns the document of an input, which for a tag is its stream.
func documentOf(input document.Key) document.Key {
	input.Name, _, _ = strings.Cut(input.Name, ":")
	return input
}

func nounOfInput(input document.Key) string {
	if input.Kind == document.KindImageStream {
		return "tag"
	}
	return Noun(input.Kind)
}

func versionInWords(version fleet.InputVersion) string {
	if version.Image != "" {
		return shortRef(version.Image)
	}
	return version.String()
}

func lookOfPromotion(p *fleet.Promotion) Look {
	switch {
	case p.Problem != "":
		return Look{Bad, "circle-alert", "Cannot be promoted"}
	case p.Ready:
		return Look{Warn, "circle-arrow-up", "Ready"}
	}
	for _, input := range p.Inputs {
		if input.Waiting {
			return Look{Busy, "clock", "Waiting upstream"}
		}
	}
	return Look{Good, "check", "Nothing waits"}
}

// movingFirst puts the inputs that are ready or waiting before the others.
func movingFirst(inputs []fleet.SharedInput) []fleet.SharedInput {
	var moving, still []fleet.SharedInput
	for _, input := range inputs {
		if input.Ready || input.Waiting {
			moving = append(moving, input)
		} else {
			still = append(still, input)
		}
	}
	return append(moving, still...)
}
