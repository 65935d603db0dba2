package document

import (
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Promotion has a node set take the playbooks, VarSets and tags that it shares with another only once that has proved them.
type Promotion struct {
	// From is ENVIRONMENT/NODESET or, within one environment, NODESET.
	From string `json:"from"`
	// Automatic promotes what has stood upstream for Soak.
	Automatic bool     `json:"automatic,omitempty"`
	Soak      Duration `json:"soak,omitzero"`
}

// Upstream returns the node set that From names, as seen from an environment.
func (p *Promotion) Upstream(environment string) Key {
	if other, name, both := strings.Cut(p.From, "/"); both {
		return KindNodeSet.Key(other, name)
	}
	return KindNodeSet.Key(environment, p.From)
}

func (p *Promotion) validate(at source.Place, report *fault.Report) {
	if p == nil {
		return
	}
	if upstream := p.Upstream(""); strings.HasPrefix(p.From, "/") || !IsDNSSubdomain(upstream.Environment) || !IsDNSSubdomain(upstream.Name) {
		report.Errorf(at.Field("from"), "%.80q names no node set; write ENVIRONMENT/NODESET in lower case, such as staging/web", p.From)
	}
	if p.Soak.Duration > 0 && !p.Automatic {
		report.Warnf(at.Field("soak"), "only an automatic promotion waits for this; set automatic: true, or remove it")
	}
}
