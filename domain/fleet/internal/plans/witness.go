package plans

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// witness notes the subject of each read, so that no step of compiling has to. What is absent counts too.
type witness struct {
	state.Tx
	read map[state.Subject]bool
}

func (w witness) of(subject state.Subject) state.Tx {
	w.read[subject] = true
	return w.Tx
}

func (w witness) Version(ctx context.Context, key document.Key, number int) (state.Version, error) {
	return w.of(state.Itself(key)).Version(ctx, key, number)
}

func (w witness) Versions(ctx context.Context, key document.Key, page paging.Request) (paging.Page[state.Version], error) {
	return w.of(state.Itself(key)).Versions(ctx, key, page)
}

func (w witness) CurrentVersions(ctx context.Context, kind document.Kind, environment string, page paging.Request) (paging.Page[state.Version], error) {
	return w.of(state.AllOf(kind, environment)).CurrentVersions(ctx, kind, environment, page)
}

func (w witness) References(ctx context.Context, from document.Key) (document.References, error) {
	return w.of(state.Itself(from)).References(ctx, from)
}

func (w witness) Referrers(ctx context.Context, to document.Key) ([]state.Referrer, error) {
	return w.of(state.UsersOf(to)).Referrers(ctx, to)
}

func (w witness) NodeSet(ctx context.Context, key document.Key) (state.Head, error) {
	return w.of(state.Itself(key)).NodeSet(ctx, key)
}

func (w witness) TriggerState(ctx context.Context, set document.Key) (state.TriggerState, error) {
	return w.of(state.Itself(set)).TriggerState(ctx, set)
}

func (w witness) Feed(ctx context.Context, key document.Key) (state.Feed, error) {
	return w.of(state.Itself(key)).Feed(ctx, key)
}

func (w witness) Reading(ctx context.Context, playbook string) (state.Reading, error) {
	return w.of(state.Itself(document.KindPlaybook.Key("", playbook))).Reading(ctx, playbook)
}

func (w witness) Tag(ctx context.Context, stream, name string) (state.Tag, error) {
	return w.of(state.Itself(document.KindImageStream.Key("", stream))).Tag(ctx, stream, name)
}

func (w witness) Tags(ctx context.Context, stream string, page paging.Request) (paging.Page[state.Tag], error) {
	return w.of(state.Itself(document.KindImageStream.Key("", stream))).Tags(ctx, stream, page)
}

func (w witness) Holding(ctx context.Context, key document.Key) (state.Holding, error) {
	return w.of(state.Itself(key)).Holding(ctx, key)
}

func (w witness) Holdings(ctx context.Context, repository string) ([]state.Holding, error) {
	return w.of(state.Itself(document.KindRepository.Key("", repository))).Holdings(ctx, repository)
}

func (w witness) Repository(ctx context.Context, name string) (state.Repository, error) {
	return w.of(state.Itself(document.KindRepository.Key("", name))).Repository(ctx, name)
}

func (w witness) Repositories(ctx context.Context) ([]state.Repository, error) {
	return w.of(state.AllOf(document.KindRepository, "")).Repositories(ctx)
}
