package access

import (
	"context"
	"iter"

	"rollcall/domain/audit"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

const longestSearch = 500

// AuditLog returns the entries that match, newest first. It is for admins.
func (s *Service) AuditLog(ctx context.Context, filter audit.Filter, page paging.Request) (entries paging.Page[audit.Entry], err error) {
	if err := Require(ctx, Admin); err != nil {
		return entries, err
	}
	if len(filter.Words) > longestSearch {
		return entries, fault.New(fault.Invalid, "A search can have at most %d characters; shorten it.", longestSearch)
	}
	err = s.config.Store.ViewAccounts(ctx, func(tx Tx) error {
		entries, err = tx.Entries(ctx, filter, page)
		return err
	})
	return entries, err
}

// ExportAuditLog is AuditLog for every page, of which it holds one at a time. It refuses before the first entry.
func (s *Service) ExportAuditLog(ctx context.Context, filter audit.Filter) (iter.Seq2[audit.Entry, error], error) {
	first, err := s.AuditLog(ctx, filter, paging.Request{Limit: paging.MaxLimit})
	return func(yield func(audit.Entry, error) bool) {
		for page := first; ; {
			for _, entry := range page.Items {
				if !yield(entry, nil) {
					return
				}
			}
			if page.Next == nil {
				return
			}
			var err error
			if page, err = s.AuditLog(ctx, filter, paging.Request{Limit: paging.MaxLimit, Cursor: *page.Next}); err != nil {
				yield(audit.Entry{}, err)
				return
			}
		}
	}, err
}

// Record adds what the context's actor did to the audit log.
func Record(ctx context.Context, log audit.Log, action, subject, detail string) error {
	actor := ActorOf(ctx)
	return log.Record(ctx, audit.Entry{Actor: actor.Name, Via: actor.Via, Action: action, Subject: subject, Detail: detail})
}

// recordFailedSignIn returns the refusal. It leaves out a name that is no user's, which may be a password in the wrong field.
// What the rate limit turns away is not recorded, so that a stranger cannot fill the disk.
func (s *Service) recordFailedSignIn(ctx context.Context, name string, refusal error) error {
	if !fault.IsRefusal(refusal) || fault.Is(refusal, fault.TooMany) {
		return refusal
	}
	err := s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		if _, err := tx.User(ctx, name); fault.Is(err, fault.NotFound) {
			name = "(no such user)"
		}
		return tx.Record(ctx, audit.Entry{Actor: audit.Anonymous, Action: "failed sign-in", Subject: name, Detail: "from " + ClientOf(ctx) + ": " + refusal.Error()})
	})
	if err != nil {
		return err
	}
	return refusal
}
