package vsphere

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"rollcall/domain/pool"
)

// Offers implements pool.Browser.
func (p *provider) Offers(ctx context.Context) (offers pool.Offers, err error) {
	err = p.inSession(ctx, func() error {
		offers, err = p.offers(ctx)
		return err
	})
	if err != nil {
		return offers, fmt.Errorf("listing what the vCenter has: %w", err)
	}
	return offers, nil
}

func (p *provider) offers(ctx context.Context) (offers pool.Offers, _ error) {
	everything, err := view.NewManager(p.client).CreateContainerView(ctx, p.client.ServiceContent.RootFolder, nil, true)
	if err != nil {
		return offers, err
	}
	defer everything.Destroy(ctx) //nolint:errcheck // a view ends with its session
	for kind, names := range map[string]*[]string{
		"Datacenter": &offers.Datacenters, "ComputeResource": &offers.Clusters, "Datastore": &offers.Storage,
	} {
		var found []types.ObjectContent
		if err := everything.Retrieve(ctx, []string{kind}, []string{"name"}, &found); err != nil {
			return offers, err
		}
		for _, object := range found {
			for _, name := range object.PropSet {
				*names = append(*names, fmt.Sprint(name.Val))
			}
		}
	}
	var networks []mo.Network
	if err := everything.Retrieve(ctx, []string{"Network"}, []string{"name", "tag"}, &networks); err != nil {
		return offers, err
	}
	for _, network := range networks {
		if !slices.ContainsFunc(network.Tag, func(tag types.Tag) bool { return tag.Key == "SYSTEM/DVS.UPLINKPG" }) { // which takes no VM
			offers.Networks = append(offers.Networks, network.Name)
		}
	}
	var vms []mo.VirtualMachine
	if err := everything.Retrieve(ctx, []string{"VirtualMachine"}, []string{"summary.config.template"}, &vms); err != nil {
		return offers, err
	}
	for _, vm := range vms {
		if !vm.Summary.Config.Template {
			continue
		}
		path, err := find.InventoryPath(ctx, p.client, vm.Self)
		if err != nil {
			return offers, err
		}
		_, inDatacenter, _ := strings.Cut(path, "/vm/")
		offers.Images = append(offers.Images, inDatacenter)
	}
	return offers, nil
}
