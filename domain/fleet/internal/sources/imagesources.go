package sources

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/provisioning"
)

// ListingAge is how long the answer of an image source is used, good or bad.
const ListingAge = 5 * time.Minute

// ReadImageSources reads those whose stored answers are older than maxAge, side by side.
// They are read when a plan or a page needs them, and never by the clock: a new image changes nothing until then.
func (c *Core) ReadImageSources(ctx context.Context, queries []provisioning.ImageQuery, maxAge time.Duration) provisioning.Catalogue {
	reads := map[provisioning.ImageQuery]<-chan singleflight.Result{}
	for _, query := range queries {
		// Listings are stored under this key, so a field adds nothing to it while it is empty.
		key := texts.Hash(strings.Replace(fmt.Sprintf("%#v", query), ", Downloads:false}", "}", 1))
		// A read outlives the request that began it, since others may be waiting for it.
		reads[query] = c.imageReads.DoChan(key+maxAge.String(), func() (any, error) {
			return c.readImageSource(context.WithoutCancel(ctx), key, query, maxAge), nil
		})
	}
	catalogue := provisioning.Catalogue{}
	for query, read := range reads {
		select {
		case result := <-read:
			catalogue[query] = result.Val.(provisioning.Listing)
		case <-ctx.Done():
		}
	}
	return catalogue
}

// readImageSource answers even if the cache cannot be read or written.
func (c *Core) readImageSource(ctx context.Context, key string, query provisioning.ImageQuery, maxAge time.Duration) (listing provisioning.Listing) {
	err := c.config.Store.View(ctx, func(tx state.Tx) (err error) {
		listing, err = tx.ImageListing(ctx, key)
		return err
	})
	if err == nil && c.config.Now().Sub(listing.Checked) < maxAge {
		return listing
	}
	images, err := c.config.ImageReader.Images(ctx, query)
	listing = listing.Then(images, err, c.config.Now())
	if err := c.config.Store.Update(ctx, func(tx state.Tx) error { return tx.PutImageListing(ctx, key, listing) }); err != nil {
		c.config.Logger.ErrorContext(ctx, "cannot cache an image source", "source", query.Source.Name, "error", err)
	}
	return listing
}

// ImageCatalogue is what a cloud's machines can boot from.
type ImageCatalogue struct {
	paging.Page[provisioning.Image]
	Sources []SourceStatus `json:"sources"`
}

// SourceStatus is how the last read of an image source went.
type SourceStatus struct {
	Name     string    `json:"name"`
	Location string    `json:"location"`
	Signed   bool      `json:"signed"`
	Priority int       `json:"priority"`
	Images   int       `json:"images"`
	Checked  time.Time `json:"checked"`
	Error    string    `json:"error,omitempty"`
}

// CloudImages lists a cloud's own images, and then those of its sources by priority.
func (s *Service) CloudImages(ctx context.Context, cloud string, page paging.Request) (ImageCatalogue, error) {
	return s.cloudImages(ctx, cloud, page, ListingAge)
}

// RefreshCloudImages is CloudImages after reading every source again.
func (s *Service) RefreshCloudImages(ctx context.Context, cloud string) (ImageCatalogue, error) {
	if err := access.RequireSomewhere(ctx, access.Operator); err != nil {
		return ImageCatalogue{}, err
	}
	return s.cloudImages(ctx, cloud, paging.Request{}, 0)
}

func (s *Service) cloudImages(ctx context.Context, name string, page paging.Request, maxAge time.Duration) (_ ImageCatalogue, err error) {
	key := document.KindCloud.Key("", name)
	defer permit.Doing(&err, "list images", key)
	stored, err := s.library.Service().Document(ctx, key, 0)
	if err != nil {
		return ImageCatalogue{}, err
	}
	cloud := provisioning.CloudOf(stored.Document.Spec.(*document.Cloud))
	listings := s.core().ReadImageSources(ctx, cloud.Queries(), maxAge)
	catalogue := ImageCatalogue{Sources: []SourceStatus{}}
	var listed []provisioning.Image
	for _, query := range cloud.Queries() {
		source, listing := query.Source, listings[query]
		status := SourceStatus{
			Name: source.Name, Location: cmp.Or(source.URL, source.Folder), Signed: !source.Unsigned,
			Priority: source.Priority, Checked: listing.Checked, Error: listing.Error,
		}
		if listing.Error == "" {
			status.Images = len(listing.Images)
			listed = append(listed, listings.Images(query)...)
		}
		catalogue.Sources = append(catalogue.Sources, status)
	}
	slices.SortFunc(listed, provisioning.Image.Compare)
	catalogue.Page, err = paging.SliceBy(append(cloud.OwnImages(), listed...), page, func(image provisioning.Image) string {
		return texts.Hash(fmt.Sprint(image))
	})
	return catalogue, cmp.Or(err, ctx.Err())
}
