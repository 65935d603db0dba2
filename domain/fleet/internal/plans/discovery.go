package plans

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// draftDiscoveries takes the hosts of each new or changed nodesFrom. Without an answer that it can take, the edit is saved all the same.
func (d *drafter) draftDiscoveries(ctx context.Context, tx state.Tx) error {
	if doc := d.change.fed; doc != nil {
		feed, _ := doc.Feed()
		standing, err := tx.Feed(ctx, doc.Key())
		d.takeHosts(d.edit.answers[doc.Key()], standing, feed)
		return err
	}
	docs, err := d.fedDocuments(ctx, tx, document.KindNodeSet)
	for _, fed := range docs {
		at := fed.At("spec", "nodesFrom")
		if fed.answer == nil {
			d.keepFeed(fed, at)
			continue
		}
		objection := sources.Objection{Reason: fed.answer.Failure}
		if objection.Reason == "" {
			if objection, err = fed.answer.Object(ctx, tx, fed.state, fed.Spec.(*document.NodeSet).NodesFrom); err != nil {
				return err
			}
		}
		if objection.Reason == "" {
			d.takeHosts(*fed.answer, fed.state, fed.feed)
			continue
		}
		d.report.Warnf(at, "the hosts stay as they are, and the source is read again after saving: %s", objection.Reason)
		fed.state.Error, fed.state.Loss, fed.state.CheckedAt, fed.state.Due = objection.Reason, objection.Loss, d.config.Now(), d.config.Now()
		d.Feeds = append(d.Feeds, fed.state)
	}
	return err
}

func (d *drafter) takeHosts(answer sources.Answer, standing state.Feed, feed document.Feed) {
	maps.Copy(d.Blobs, answer.Blobs)
	d.Feeds = append(d.Feeds, answer.Taken(standing, feed.Every, d.config.Now()))
}

// gatherFound lays the hosts that each nodesFrom gave over its node set.
func (d *drafter) gatherFound(ctx context.Context, tx state.Tx) error {
	for _, set := range d.Sets {
		doc := d.Documents[set.Key]
		if _, isFed := doc.Feed(); !isFed {
			continue
		}
		feed, err := d.feedOf(ctx, tx, set.Key)
		if err != nil {
			return err
		}
		var hosts []document.Found
		switch answer := d.edit.answers[set.Key]; feed.Listing {
		case "":
			hosts, err = d.hostsSoFar(ctx, tx, doc)
		case answer.Listing:
			hosts = answer.Hosts
		default:
			hosts, err = sources.ReadListing(ctx, tx, feed)
		}
		if err != nil {
			return err
		}
		d.Documents[set.Key] = doc.WithFound(hosts, &d.report)
	}
	return nil
}

// hostsSoFar keeps the machines of a node set whose nodesFrom has yet to answer, and refuses an edit that counts on that answer for them.
func (d *drafter) hostsSoFar(ctx context.Context, tx state.Tx, doc *document.Document) (hosts []document.Found, _ error) {
	machines, err := tx.MachinesOf(ctx, doc.Key())
	isMachine := state.Named(slices.DeleteFunc(machines, (*state.Machine).Retiring))
	for _, node := range doc.Spec.(*document.NodeSet).Nodes {
		if isMachine[node.Name] != nil {
			hosts = append(hosts, document.Found{Name: node.Name})
		}
	}
	if _, asked := d.edit.answers[doc.Key()]; asked && len(hosts) < len(isMachine) {
		d.report.Errorf(doc.At("spec", "nodesFrom"), "this source has given no hosts yet, so the nodes that are no longer listed would be removed; keep them until it has")
	}
	return hosts, err
}
