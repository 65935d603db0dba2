package sources

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// Unread is a document whose source could not be read the last time.
type Unread struct {
	Key     document.Key
	Problem string
}

// UnreadSources returns the playbooks whose repository, and the image streams whose registry, is in trouble.
func (s *Service) UnreadSources(ctx context.Context) ([]Unread, error) {
	return permit.View(ctx, s.config.Store, "list sources in trouble", permit.Anywhere, func(tx state.Tx) (unread []Unread, _ error) {
		for _, kind := range []document.Kind{document.KindPlaybook, document.KindImageStream} {
			versions, err := tx.CurrentVersions(ctx, kind, "", paging.Request{Limit: paging.MaxLimit})
			if err != nil {
				return nil, err
			}
			for _, version := range versions.Items {
				problem, err := problemOf(ctx, tx, version.Key)
				if err != nil {
					return nil, err
				}
				if problem != "" {
					unread = append(unread, Unread{version.Key, problem})
				}
			}
		}
		return unread, nil
	})
}

func problemOf(ctx context.Context, tx state.Tx, key document.Key) (string, error) {
	if key.Kind == document.KindPlaybook {
		reading, err := tx.Reading(ctx, key.Name)
		return reading.Problem, err
	}
	tags, err := tx.Tags(ctx, key.Name, paging.Request{Limit: paging.MaxLimit})
	for _, tag := range tags.Items {
		if tag.Error != "" {
			return "Tag " + tag.Name + ": " + tag.Error, nil
		}
	}
	return "", err
}
