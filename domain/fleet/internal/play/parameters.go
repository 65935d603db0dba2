package play

import (
	"slices"

	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// addParameters gives a run those of a job's template, with all text marked so that Ansible never
// templates it. Its passwords are masked in this job, and remembered for no other.
func (p *Player) addParameters(job *rollout.Job, run *rollout.Run) error {
	if job == nil || job.Template == "" {
		return nil
	}
	if p.Frozen.Passwords != nil {
		encoded, err := p.config.Keys.Open(state.PasswordsLabel(p.set), p.Frozen.Passwords)
		if err != nil {
			return err
		}
		if err := p.passwords.UnmarshalJSON(encoded); err != nil {
			return err
		}
	}
	run.ExtraVars = slices.Clone(job.Parameters)
	for i := range run.ExtraVars {
		parameter := &run.ExtraVars[i]
		if password, isHidden := p.passwords.Get(parameter.Name); isHidden {
			parameter.Value = password
		}
		if parameter.Value.Kind() == value.KindString {
			parameter.Value = value.Unsafe(parameter.Value.Text())
		}
	}
	return nil
}
