package store

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

const (
	selectMembers = `SELECT environment, node_set, details,
		EXISTS (SELECT 1 FROM machines m WHERE m.environment = p.environment AND m.name = p.name AND hold IS NOT NULL) FROM pool_members p`
	selectSurveys = `SELECT details FROM cloud_surveys`
)

func memberColumns(into **state.Member) []any {
	m := &state.Member{Set: document.Key{Kind: document.KindNodeSet}}
	*into = m
	return []any{&m.Set.Environment, &m.Set.Name, asJSON{m}, &m.Held}
}

func (t *tx) MembersOf(ctx context.Context, set document.Key) ([]*state.Member, error) {
	return all(ctx, t, memberColumns, selectMembers+ofSet, set.Environment, set.Name)
}

func (t *tx) AllMembers(ctx context.Context) ([]*state.Member, error) {
	return all(ctx, t, memberColumns, selectMembers+` ORDER BY environment, node_set`)
}

func (t *tx) PutMembers(ctx context.Context, members []*state.Member) error {
	return each(ctx, t, `
		INSERT INTO pool_members (environment, name, node_set, details) VALUES ($1, $2, $3, $4)
		ON CONFLICT (environment, name) DO UPDATE SET details = excluded.details`, members,
		func(m *state.Member) []any { return []any{m.Set.Environment, m.Name, m.Set.Name, asJSON{m}} })
}

func (t *tx) DeleteMember(ctx context.Context, environment, name string) error {
	return t.exec(ctx, `DELETE FROM pool_members`+isMachine, environment, name)
}

func (t *tx) SetStanding(ctx context.Context, m *state.Machine) error {
	return t.changeAlike(ctx, `UPDATE machines SET result = $2, message = $3, reachable = $4`,
		m.Environment, []string{m.Name}, m.State, m.Message, m.Reachable)
}

func (t *tx) UnannouncedPools(ctx context.Context) ([]document.Key, error) {
	return all(ctx, t, setKeyColumns, `
		SELECT environment, name FROM node_sets s WHERE unannounced
		AND NOT EXISTS (SELECT 1 FROM rollouts r WHERE r.environment = s.environment AND r.node_set = s.name AND `+isActive+`)`)
}

func (t *tx) Surveys(ctx context.Context) ([]state.Survey, error) {
	return all(ctx, t, fromJSON[state.Survey], selectSurveys+` ORDER BY cloud`)
}

func (t *tx) PutSurvey(ctx context.Context, survey state.Survey) error {
	return t.exec(ctx, `
		INSERT INTO cloud_surveys (cloud, details) VALUES ($1, $2)
		ON CONFLICT (cloud) DO UPDATE SET details = excluded.details`, survey.Cloud, asJSON{survey})
}

func (t *tx) DeleteSurvey(ctx context.Context, cloud string) error {
	return t.exec(ctx, `DELETE FROM cloud_surveys WHERE cloud = $1`, cloud)
}
