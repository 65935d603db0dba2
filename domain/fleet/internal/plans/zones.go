package plans

import (
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/pool"
)

// refuseIfStranded keeps a cloud from losing its way to VMs, which would then pass for gone while they run on.
func (d *drafter) refuseIfStranded(set *SetDraft) error {
	for _, member := range set.roster.Members {
		cloud := d.Documents[document.KindCloud.Key("", member.Built.Cloud)]
		if cloud != nil && member.Phase != pool.Vacant && !cloud.Spec.(*document.Cloud).Reaches(member.Built.Site()) {
			return fault.New(fault.Conflict, "%s of %s runs in zone %s, on %s, to which %s would no longer lead; move the pool's VMs elsewhere first.",
				member.Name, set.Key, member.Zone, member.Built.Provider.Traits().Title, cloud.Key())
		}
	}
	return nil
}
