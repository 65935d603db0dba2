package edits

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

func saveFeeds(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	for _, feed := range d.Feeds {
		before, err := tx.Feed(ctx, feed.Key)
		if err == nil && feed.Listing != before.Listing {
			err = access.Record(ctx, tx, "discover hosts", feed.String(), fmt.Sprintf("%s, from %d, at commit %.10s", english.Plural(feed.Hosts, "host", ""), before.Hosts, feed.Commit))
		}
		if err != nil {
			return err
		}
		if err := tx.PutFeed(ctx, feed); err != nil {
			return err
		}
	}
	for _, version := range d.Versions {
		mayHaveHadOne := version.Key.Kind == document.KindNodeSet || version.Key.Kind == document.KindSecret
		if _, isFed := d.Documents[version.Key].Feed(); mayHaveHadOne && !isFed {
			if err := tx.DeleteFeed(ctx, version.Key); err != nil {
				return err
			}
		}
	}
	return nil
}
