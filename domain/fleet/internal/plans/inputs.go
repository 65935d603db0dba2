package plans

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
)

// gatherInputs notes the version of each input that each node set is compiled from, and lays the promoted ones over the documents.
func (d *drafter) gatherInputs(ctx context.Context, tx state.Tx) error {
	d.savedInputs = inputs.Versions{}
	d.input.Promoted, d.input.PromotedCommits = map[document.Key]document.Set{}, map[document.Key]map[string]revision.Commit{}
	for _, set := range d.Sets {
		if set.Judgement == nil {
			continue
		}
		triggers := &set.Judgement.State
		earlier, err := inputs.Read(ctx, tx, triggers.Inputs)
		if err != nil {
			return err
		}
		taken, err := d.takeDocuments(ctx, tx, set)
		if err != nil {
			return err
		}
		if err := d.takeTags(ctx, tx, set, taken); err != nil {
			return err
		}
		for key, version := range taken {
			if had, has := earlier[key]; has && had.Same(version) && had.Number == version.Number {
				version.Since, version.Author = had.Since, had.Author
				taken[key] = version
			}
		}
		if triggers.Inputs, err = taken.Put(d.Blobs); err != nil {
			return err
		}
		if triggers.Promoted, err = set.promoted.tags.Put(d.Blobs); err != nil {
			return err
		}
		triggers.Unpromoted = ""
	}
	return nil
}

func (d *drafter) takeDocuments(ctx context.Context, tx state.Tx, set *SetDraft) (inputs.Versions, error) {
	taken, visited := inputs.Versions{}, inputs.Names{}
	queue := slices.Collect(maps.Keys(d.Documents[set.Key].References()))
	for ; len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if visited[key] {
			continue
		}
		visited[key] = true
		doc := d.Documents[key]
		if inputs.IsDocument(key) {
			saved, err := d.savedVersion(ctx, tx, key)
			if err != nil {
				return nil, err
			}
			if taken[key], err = d.versionFor(ctx, tx, set, key, saved); err != nil {
				return nil, err
			}
			if !taken[key].Same(saved) {
				if doc, err = d.layOver(ctx, tx, set, key, taken[key]); err != nil {
					return nil, err
				}
			}
		}
		if inputs.LeadsOn(key) {
			queue = slices.AppendSeq(queue, maps.Keys(doc.References()))
		}
	}
	return taken, nil
}

// layOver has a node set compiled with another version of a document, and with what only that version names.
func (d *drafter) layOver(ctx context.Context, tx state.Tx, set *SetDraft, key document.Key, version inputs.Version) (*document.Document, error) {
	doc, commit, err := version.Open(ctx, tx, key)
	if err != nil {
		return nil, err
	}
	if d.input.Promoted[set.Key] == nil {
		d.input.Promoted[set.Key], d.input.PromotedCommits[set.Key] = document.Set{}, map[string]revision.Commit{}
	}
	d.input.Promoted[set.Key][key] = doc
	if key.Kind == document.KindPlaybook {
		d.input.PromotedCommits[set.Key][key.Name] = commit
	}
	for named := range doc.References() {
		if d.Documents[named] != nil || slices.Contains(d.change.remove, named) {
			continue
		}
		stored, err := d.library.Current(ctx, tx, named)
		if err != nil {
			return nil, err
		}
		if stored.Document != nil {
			d.Documents[named] = stored.Document
		}
	}
	return doc, nil
}

// addIndirectReferences has a node set name the playbooks of its templates, and what only its promoted playbooks name.
func (d *drafter) addIndirectReferences(set *SetDraft) {
	for _, playbook := range set.After.TemplatePlaybooks {
		set.References[document.KindPlaybook.Key("", playbook.Name)] = true
	}
	for key, promoted := range d.input.Promoted[set.Key] {
		saved := d.Documents[key].References()
		for named, needed := range promoted.References() {
			if _, stillNamed := saved[named]; !stillNamed {
				set.References[named] = set.References[named] || needed
			}
		}
	}
}

// savedVersion returns a document's version as the edit leaves it.
func (d *drafter) savedVersion(ctx context.Context, tx state.Tx, key document.Key) (_ inputs.Version, err error) {
	version, known := d.savedInputs[key]
	if known {
		return version, nil
	}
	switch i := slices.IndexFunc(d.Versions, func(drafted state.Version) bool { return drafted.Key == key }); {
	case i < 0:
		version, err = documentVersion(ctx, tx, key)
	case d.Versions[i].Deleted:
		version = inputs.Version{Author: access.ActorOf(ctx).Name, Since: d.config.Now()}
	default:
		version = inputs.Version{Text: d.Versions[i].Text, Author: access.ActorOf(ctx).Name, Since: d.config.Now()}
		version.Number, err = nextNumber(ctx, tx, key)
	}
	if commit, inGit := d.input.Commits[key.Name]; err == nil && inGit && key.Kind == document.KindPlaybook {
		version.Since = d.config.Now()
		version, err = version.WithCommit(commit, d.Blobs)
	}
	d.savedInputs[key] = version
	return version, err
}

// storedVersion returns a document's version before the edit.
func (d *drafter) storedVersion(ctx context.Context, tx state.Tx, key document.Key) (inputs.Version, error) {
	version, err := documentVersion(ctx, tx, key)
	if err != nil || key.Kind != document.KindPlaybook {
		return version, err
	}
	reading, err := tx.Reading(ctx, key.Name)
	if err != nil || reading.SourceKey == "" {
		return version, err
	}
	return version.WithCommit(reading.Commit, d.Blobs)
}

func documentVersion(ctx context.Context, tx state.Tx, key document.Key) (inputs.Version, error) {
	stored, err := tx.Version(ctx, key, 0)
	if fault.Is(err, fault.NotFound) {
		return inputs.Version{}, nil
	}
	return inputs.Version{Number: stored.Number, Text: stored.Text, Author: stored.Author, Since: stored.At}, err
}

// nextNumber returns the number that saving will give a document.
func nextNumber(ctx context.Context, tx state.Tx, key document.Key) (int, error) {
	latest, err := tx.Versions(ctx, key, paging.Request{Limit: 1})
	if len(latest.Items) == 0 {
		return 1, err
	}
	return latest.Items[0].Number + 1, err
}

// takeTags adds the images that a node set's triggers have laid over its document.
func (d *drafter) takeTags(ctx context.Context, tx state.Tx, set *SetDraft, taken inputs.Versions) error {
	triggers := &set.Judgement.State
	for _, following := range triggers.Triggers.Images {
		key := inputs.TagKey(following.From)
		for _, target := range following.To {
			image, written := d.input.Images[set.Key][target], triggers.Written[target]
			if image.From != following.From || !image.Covers(written) || image.Ref == written && image.Ref != image.Last {
				continue
			}
			if promoted := set.promoted.tags[key]; promoted.Image == image.Ref {
				taken[key] = promoted
				continue
			}
			stream, name := following.Source()
			tag, err := sources.TagIfAny(ctx, tx, stream, name)
			if err != nil {
				return err
			}
			if moved := d.Tags[following.From]; moved != nil {
				tag = moved.Tag
			}
			taken[key] = inputs.Version{Image: image.Ref, Author: tag.By, Since: d.config.Now()}
		}
	}
	return nil
}
