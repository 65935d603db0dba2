package library

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// FindVersions lists who saved what, newest first.
func (s *Service) FindVersions(ctx context.Context, query state.VersionQuery, page paging.Request) (paging.Page[state.Version], error) {
	return permit.View(ctx, s.config.Store, "find versions", permit.Anywhere, func(tx state.Tx) (paging.Page[state.Version], error) {
		return tx.FindVersions(ctx, query, access.ActorOf(ctx), page)
	})
}

// Text returns a version of a document or, for 0, the current one, with its
// masked YAML. That of a deletion is empty. It costs far less than Document.
func (s *Service) Text(ctx context.Context, key document.Key, number int) (version state.Version, text string, err error) {
	content, err := permit.View(ctx, s.config.Store, "read a document's text", key, func(tx state.Tx) (content []byte, err error) {
		version, err = tx.Version(ctx, key, number)
		if err != nil || version.Deleted {
			return nil, err
		}
		return blob.Read(ctx, tx, version.Text)
	})
	return version, string(content), err
}

// Versions lists a document's history, newest first, also after it is deleted.
func (s *Service) Versions(ctx context.Context, key document.Key, page paging.Request) (paging.Page[state.Version], error) {
	return permit.View(ctx, s.config.Store, "list versions", key, func(tx state.Tx) (paging.Page[state.Version], error) {
		versions, err := tx.Versions(ctx, key, page)
		if err == nil && versions.Total == 0 {
			_, err = tx.Version(ctx, key, 0)
		}
		return versions, err
	})
}

// ChangedValues names the values of a Secret that a later version has set anew, which the masked texts do not show.
func (s *Service) ChangedValues(ctx context.Context, name string, earlier, later int) ([]string, error) {
	key := document.KindSecret.Key("", name)
	return permit.View(ctx, s.config.Store, "compare a secret's versions", key, func(tx state.Tx) (changed []string, _ error) {
		var secrets [2]*document.Secret
		for i, number := range []int{earlier, later} {
			version, err := tx.Version(ctx, key, number)
			if err != nil {
				return nil, err
			}
			stored, err := s.core().Open(ctx, tx, version)
			if err != nil {
				return nil, err
			}
			secrets[i] = stored.Document.Spec.(*document.Secret)
		}
		if secrets[1].From != nil { // its text has no values
			return nil, nil
		}
		for _, entry := range secrets[1].Values {
			if was, had := secrets[0].Values.Get(entry.Name); !had || was != entry.Value {
				changed = append(changed, entry.Name)
			}
		}
		return changed, nil
	})
}
