// Package merge combines two edits of one YAML text, field by field. Every change
// of either is in the result, or in a clash that the caller must have decided.
// What only one side changed is copied as that side wrote it, with its comments.
package merge

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/yamlnode"
)

// Side is one of the two edits.
type Side string

// The sides.
const (
	Mine   Side = "mine"
	Theirs Side = "theirs"
)

// Clash is something that the two sides changed in different ways.
type Clash struct {
	// ID stays the same for as long as the field and both values do.
	ID    string
	Field string
	// Mine and Theirs are what each side made of the field. One that removed it has nothing.
	Mine, Theirs string
	// Chosen is empty while the clash is open, and the merged text then has Mine.
	Chosen Side
}

// Texts merges two edits of base, with the sides that are chosen, by Clash.ID.
// If any of the texts is not one YAML document, it merges them by line.
func Texts(base, mine, theirs string, chosen map[string]Side) (merged string, clashes []Clash) {
	m := merger{base: base, chosen: chosen, prints: prints{}, clashes: &clashes}
	merged = m.document(place{}, base, mine, theirs)
	return merged, clashes
}

type merger struct {
	prints
	base    string
	chosen  map[string]Side
	clashes *[]Clash
	// anchors are those that the merged text has so far.
	anchors map[string]bool
}

// choose records a clash, and returns the side that wins it.
func (m merger) choose(field, mine, theirs string) Side {
	id := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q", field, mine, theirs)))
	clash := Clash{ID: id, Field: field, Mine: mine, Theirs: theirs}
	if side := m.chosen[id]; side == Mine || side == Theirs {
		clash.Chosen = side
	}
	*m.clashes = append(*m.clashes, clash)
	if clash.Chosen == Theirs {
		return Theirs
	}
	return Mine
}

// pick merges something that has no parts.
func (m merger) pick(field, base, mine, theirs string) string {
	if theirs == base || theirs == mine || mine != base && m.choose(field, mine, theirs) == Mine {
		return mine
	}
	return theirs
}

func (m merger) document(at place, baseText, myText, theirText string) string {
	base, baseEnd := read(baseText)
	mine, myEnd := read(myText)
	theirs, theirEnd := read(theirText)
	if base == nil || mine == nil || theirs == nil {
		return m.lines(at.field, baseText, myText, theirText)
	}
	m.anchors = map[string]bool{}
	root := m.part(at, base.at(mine.column), mine, theirs.at(mine.column))
	text := root.above + root.text + m.lines(at.about("last comment"), baseEnd, myEnd, theirEnd)
	if written, _ := read(text); written == nil || !agree(written.value, root.value) {
		return yamlnode.EncodeTyped(root.value) // the two layouts do not fit together
	}
	return text
}

// part merges an entry or an item, which any of the three may lack. It returns nil for one that goes.
func (m merger) part(at place, base, mine, theirs *part) *part {
	switch {
	case mine == nil && theirs == nil:
		return nil
	case mine == nil:
		return m.tied(m.onlyOf(Theirs, at, base, theirs))
	case theirs == nil:
		return m.tied(m.onlyOf(Mine, at, base, mine))
	case base == nil:
		base = &part{}
	}
	above := m.lines(at.about("comment above"), base.above, mine.above, theirs.above)
	merged := *m.content(at, base, mine, theirs)
	merged.above = above
	return m.tied(&merged)
}

// onlyOf decides on a part that one side has: it added that, or the other removed it.
func (m merger) onlyOf(side Side, at place, base, kept *part) *part {
	if base == nil {
		return kept
	}
	isAsItWas := kept.text == base.text || m.same(kept.value, base.value) && kept.label().name == base.label().name
	if isAsItWas && !m.hasNewComment(kept.above+kept.text) {
		return nil
	}
	against := func(other *part) (mine, theirs *part) {
		if side == Mine {
			return kept, other
		}
		return other, kept
	}
	if at.onlyGroups(base.value, kept.value) && !m.hasNewComment(kept.above+kept.layout().head+kept.label().comment) {
		mine, theirs := against(base.emptied())
		if merged := m.part(at, base, mine, theirs); len(merged.value.Content) > 0 {
			return merged
		}
		return nil
	}
	if mine, theirs := against(nil); m.choose(at.field, m.asWritten(mine), m.asWritten(theirs)) != side {
		return nil
	}
	return kept
}

// asWritten returns a part as a clash shows it, or nothing for one that is not there.
func (m merger) asWritten(p *part) string {
	if p == nil {
		return ""
	}
	text := p.text
	if m.hasNewComment(p.above) {
		text = p.above + text
	}
	return strings.Trim(shift(text, -p.column), "\n")
}

func (m merger) hasNewComment(text string) bool {
	for _, comment := range comments.FindAllString(text, -1) {
		if !strings.Contains(m.base, strings.TrimSpace(comment)) {
			return true
		}
	}
	return false
}

func (m merger) content(at place, base, mine, theirs *part) *part {
	switch {
	case mine.text == theirs.text, base.text == theirs.text && m.same(base.value, theirs.value):
		return mine
	case base.text == mine.text && m.same(base.value, mine.value):
		return theirs
	}
	was, my, their := base.label(), mine.label(), theirs.label()
	wanted := label{
		name:    m.pick(at.about("name"), was.name, my.name, their.name),
		anchor:  m.pick(at.about("anchor"), was.anchor, my.anchor, their.anchor),
		comment: m.pick(at.about("comment"), was.comment, my.comment, their.comment),
	}
	var merged *part
	if kind := m.sharedKind(at, base.value, mine.value, theirs.value); kind != 0 {
		merged = m.collection(at, kind, wanted, base, mine, theirs)
	} else {
		merged = m.leaf(at, wanted, base, mine, theirs)
	}
	if merged.line == 0 && strings.Count(base.text, "\n") > 1 && !mine.isBlock() && !theirs.isBlock() {
		merged.keepLayout(base.text, mine.text, theirs.text)
	}
	return merged
}

// sharedKind returns the kind of collection as which two values can be merged, or 0.
func (m merger) sharedKind(at place, base, mine, theirs *yaml.Node) yaml.Kind {
	if at.isWhole || mine.Kind == yaml.AliasNode && theirs.Kind == yaml.AliasNode && mine.Value == theirs.Value {
		return 0
	}
	mine, theirs = resolved(mine), resolved(theirs)
	if !at.inValue && isNull(mine) {
		mine = &yaml.Node{Kind: theirs.Kind, Tag: theirs.Tag}
	} else if !at.inValue && isNull(theirs) {
		theirs = &yaml.Node{Kind: mine.Kind, Tag: mine.Tag}
	}
	if mine.Kind != theirs.Kind || mine.Kind == yaml.ScalarNode || mine.ShortTag() != theirs.ShortTag() {
		return 0
	}
	// A variable's list that is new to both has two values. One with repeats, such as a command's arguments, is no set of things.
	if at.inValue && mine.Kind == yaml.SequenceNode && (base == nil || resolved(base).Kind != mine.Kind || m.repeats(mine) || m.repeats(theirs)) {
		return 0
	}
	return mine.Kind
}

func (m merger) leaf(at place, wanted label, base, mine, theirs *part) *part {
	holdsNewComment := func(p *part) bool { return p.isBlock() && m.hasNewComment(p.text) }
	isAsItWas := func(p *part) bool { return m.same(base.value, p.value) && !holdsNewComment(p) }
	winner := mine
	switch {
	case isAsItWas(theirs), m.same(mine.value, theirs.value) && !theirs.isBlock():
	case isAsItWas(mine), m.same(mine.value, theirs.value) && !holdsNewComment(mine):
		winner = theirs
	case isText(base.value) && isText(mine.value) && isText(theirs.value) && strings.Contains(base.value.Value, "\n"):
		merge := m.lines
		if at.field == playbookField {
			merge = func(_, base, mine, theirs string) string { return m.document(at, base, mine, theirs) }
		}
		text := merge(at.field, base.value.Value, mine.value.Value, theirs.value.Value)
		return mine.holding(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.LiteralStyle, Value: text}, wanted)
	case mine.isBlock() || theirs.isBlock():
		if m.choose(at.field, m.asWritten(mine), m.asWritten(theirs)) == Theirs {
			winner = theirs
		}
	case m.choose(at.field, shown(mine.value), shown(theirs.value)) == Theirs:
		winner = theirs
	}
	if winner.label() == wanted {
		return winner
	}
	return winner.holding(winner.value, wanted)
}

func (m merger) collection(at place, kind yaml.Kind, wanted label, base, mine, theirs *part) *part {
	// The layout is that of a side which has a block, and theirs if only they changed it.
	model := mine
	if theirs.isBlock() && (!mine.isBlock() || mine.layout() == base.layout()) {
		model = theirs
	}
	layout := model.layout()
	children := m.children(at, base.children(kind, layout.column), mine.children(kind, layout.column), theirs.children(kind, layout.column))

	value := &yaml.Node{Kind: kind}
	if like := resolved(model.value); like.Kind == kind {
		value.Style, value.Tag = like.Style, like.Tag
	}
	var body strings.Builder
	for _, child := range children {
		if child.key != nil {
			value.Content = append(value.Content, child.key)
		}
		value.Content = append(value.Content, child.value)
		body.WriteString(child.above + child.text)
	}
	if !model.isBlock() || len(children) == 0 {
		return model.holding(value, wanted)
	}
	merged := model.labelled(value, wanted)
	if model.label() != wanted {
		layout.head = merged.head()
	}
	merged.text = merged.join(layout.head, body.String())
	return merged
}

// tied spells out the aliases of a part whose anchors the merged text does not have above them.
func (m merger) tied(p *part) *part {
	if p == nil {
		return nil
	}
	loose := false
	yamlnode.Walk(p.value, func(node *yaml.Node) {
		if node.Kind == yaml.AliasNode && !m.anchors[node.Value] {
			*node, loose = *expanded(node), true
		}
		m.anchors[node.Anchor] = true
	})
	if loose {
		return p.holding(p.value, p.label())
	}
	return p
}
