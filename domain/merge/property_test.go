package merge_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/merge"
	"rollcall/domain/yamlnode"
)

// author makes and edits documents at random. No two values or comments that authors write are the same,
// but their keys and names come from a few, so that they often meet.
type author struct {
	*rand.Rand
	written *int
}

func (a author) word() string {
	*a.written++
	return fmt.Sprint("v", *a.written)
}

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func (a author) value(depth int) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	switch roll := a.IntN(10); {
	case depth <= 0 || roll < 3:
		return scalar(a.word())
	case roll < 5:
		node.Kind = yaml.SequenceNode
	}
	if a.IntN(3) == 0 {
		node.Style = yaml.FlowStyle
	}
	for range 1 + a.IntN(3) {
		a.add(node, depth-1)
	}
	return node
}

func (a author) add(to *yaml.Node, depth int) {
	if to.Kind == yaml.MappingNode {
		keys := []string{"vars", "ssh", "a", "b", "c"}
		if key := keys[a.IntN(len(keys))]; yamlnode.KeyIndex(to, key) < 0 {
			to.Content = slices.Insert(to.Content, 2*a.IntN(len(to.Content)/2+1), scalar(key), a.value(depth))
		}
		return
	}
	item := scalar(a.word())
	if a.IntN(2) == 0 {
		item = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar("name"), item, scalar("a"), a.value(depth)}}
	}
	to.Content = slices.Insert(to.Content, a.IntN(len(to.Content)+1), item)
}

func (a author) edit(t *testing.T, text string) string {
	t.Helper()
	root := parse(t, text)
	for range 1 + a.IntN(4) {
		var collections []*yaml.Node
		yamlnode.Walk(root, func(node *yaml.Node) {
			if len(node.Content) > 0 {
				collections = append(collections, node)
			}
		})
		node, width := collections[a.IntN(len(collections))], 1
		if node.Kind == yaml.MappingNode {
			width = 2
		}
		at := width * a.IntN(len(node.Content)/width)
		child := slices.Clone(node.Content[at : at+width])
		switch roll := a.IntN(10); {
		case roll < 3:
			a.add(node, 2)
		case roll < 6 && child[0].Value != "name" && width == 2:
			node.Content[at+1] = a.value(a.IntN(2))
		case roll < 6 && child[width-1].Kind == yaml.ScalarNode:
			node.Content[at+width-1] = scalar(a.word())
		case roll < 8 && len(node.Content) > width:
			node.Content = slices.Delete(node.Content, at, at+width)
		case roll == 8:
			node.Content = append(slices.Delete(node.Content, at, at+width), child...)
		case node != root:
			node.Style ^= yaml.FlowStyle
		}
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2 + 2*a.IntN(2))
	if err := encoder.Encode(root); err != nil {
		t.Fatal(err)
	}
	lines := slices.Collect(strings.Lines(out.String()))
	return strings.Join(slices.Insert(lines, a.IntN(len(lines)+1), "# "+a.word()+"\n"), "")
}

func parse(t *testing.T, text string) *yaml.Node {
	t.Helper()
	root, err := yamlnode.Parse(text)
	if err == nil {
		err = root.Decode(new(any)) // which refuses a key that is written twice
	}
	if err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return root
}

// wordsOf returns each value of a text with the keys that lead to it, and each comment.
func wordsOf(t *testing.T, text string) map[string]string {
	t.Helper()
	words := map[string]string{}
	var visit func(node *yaml.Node, path string)
	visit = func(node *yaml.Node, path string) {
		if node.Kind == yaml.ScalarNode {
			words[node.Value] = path
		}
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode {
				visit(child, path+"[]")
			} else if i%2 == 1 {
				visit(child, path+"."+node.Content[i-1].Value)
			}
		}
	}
	visit(parse(t, text), "")
	for line := range strings.Lines(text) {
		if comment, is := strings.CutPrefix(strings.TrimSpace(line), "# "); is {
			words[comment] = "a comment"
		}
	}
	return words
}

func mentions(text, word string) bool {
	return slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \n,[]{}", r) }), word)
}

// Whatever is chosen, what a side wrote is in the result, at its place, and what it removed is
// not. The only exception is a clash that showed this, and in which the other side was chosen.
func TestEveryChangeIsInTheResultOrInAClash(t *testing.T) {
	t.Parallel()
	const seeds = 1000
	clashing := 0
	for seed := range uint64(seeds) {
		a := author{rand.New(rand.NewPCG(seed, 0)), new(int)}
		root := &yaml.Node{Kind: yaml.MappingNode}
		for range 4 {
			a.add(root, 3)
		}
		base := yamlnode.EncodeTyped(root)
		edits := map[merge.Side]string{merge.Mine: a.edit(t, base), merge.Theirs: a.edit(t, base)}

		chosen := map[string]merge.Side{}
		_, clashes := merge.Texts(base, edits[merge.Mine], edits[merge.Theirs], nil)
		for _, clash := range clashes {
			chosen[clash.ID] = []merge.Side{merge.Mine, merge.Theirs}[a.IntN(2)]
		}
		merged, clashes := merge.Texts(base, edits[merge.Mine], edits[merge.Theirs], chosen)
		fail := func(format string, args ...any) {
			t.Fatalf("seed %d: %s\nbase:\n%s\nmine:\n%s\ntheirs:\n%s\nmerged:\n%s\nclashes: %q",
				seed, fmt.Sprintf(format, args...), base, edits[merge.Mine], edits[merge.Theirs], merged, clashes)
		}
		overruled, preferred := map[merge.Side]string{}, map[merge.Side]string{}
		for _, clash := range clashes {
			switch clash.Chosen {
			case merge.Mine:
				overruled[merge.Theirs] += " " + clash.Theirs
				preferred[merge.Theirs] += " " + clash.Mine
			case merge.Theirs:
				overruled[merge.Mine] += " " + clash.Mine
				preferred[merge.Mine] += " " + clash.Theirs
			default:
				fail("choosing made another clash, at %s", clash.Field)
			}
		}
		clashing += min(len(clashes), 1)

		before, after := wordsOf(t, base), wordsOf(t, merged)
		untouched := maps.Clone(before)
		for side, text := range edits {
			words := wordsOf(t, text)
			for word, place := range words {
				if before[word] == "" && after[word] != place && !mentions(overruled[side], word) {
					fail("%s of %s is lost", word, side)
				}
			}
			for word := range before {
				if words[word] == "" {
					delete(untouched, word)
				}
				if words[word] == "" && after[word] != "" && !mentions(preferred[side], word) {
					fail("%s, which %s removed, is back", word, side)
				}
			}
		}
		for word, place := range untouched {
			if after[word] != place {
				fail("%s, which nobody changed, is lost", word)
			}
		}
	}
	if clashing < seeds/10 || clashing > seeds*2/3 {
		t.Errorf("%d of %d merges have a clash, which tests too little of one outcome", clashing, seeds)
	}
}
