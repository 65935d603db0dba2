package state

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/pool"
)

// Survey is what Rollcall last saw in a cloud. It is stored as JSON, so its tags are a format.
type Survey struct {
	Cloud string `json:"cloud"`
	// Problem is why the cloud's VMs cannot be listed. Meanwhile nothing is concluded about them.
	Problem string `json:"problem,omitempty"`
	// Unexplained are VMs with Rollcall's marks that no pool has a record of.
	Unexplained []pool.VM `json:"unexplained"`
	// Provider lets a page use its words. It is not stored.
	Provider document.ProviderName `json:"-"`
}

// Same reports whether two surveys would show a person the same.
func (s Survey) Same(other Survey) bool {
	return s.Cloud == other.Cloud && s.Problem == other.Problem && slices.EqualFunc(s.Unexplained, other.Unexplained, func(a, b pool.VM) bool {
		return a.ID == b.ID && a.Name == b.Name && a.Address == b.Address && a.Trouble == b.Trouble
	})
}

// SurveyTx stores what was last seen in each cloud.
type SurveyTx interface {
	Surveys(ctx context.Context) ([]Survey, error)
	PutSurvey(ctx context.Context, survey Survey) error
	DeleteSurvey(ctx context.Context, cloud string) error
}
