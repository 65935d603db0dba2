package vsphere

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	vimfault "github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"
)

// Tag implements pool.Provider.
func (p *provider) Tag(ctx context.Context, id string, tags map[string]string) error {
	return p.inSession(ctx, func() error {
		vm, err := p.find(ctx, id)
		if err != nil {
			return err
		} else if vm == nil {
			return errors.New("the VM is gone")
		}
		return vm.tag(ctx, tags)
	})
}

// tag writes tags as custom attributes. A mark lists their names, so that those
// which others set are never cleared. It names an attribute for as long as that may be set.
func (m *machine) tag(ctx context.Context, tags map[string]string) error {
	var before []string
	_ = json.Unmarshal([]byte(mark(m.properties, markTags)), &before) // without the mark, there are none
	for _, name := range before {
		if _, kept := tags[name]; !kept {
			if err := m.setAttribute(ctx, name, ""); err != nil {
				return err
			}
		}
	}
	names := slices.Sorted(maps.Keys(tags))
	if !slices.Equal(names, before) {
		list, _ := json.Marshal(names) // strings always encode
		if err := finish(ctx)(m.Reconfigure(ctx, types.VirtualMachineConfigSpec{ExtraConfig: options(map[string]string{markTags: string(list)})})); err != nil {
			return fmt.Errorf("noting the tags: %w", err)
		}
	}
	for _, name := range names {
		if err := m.setAttribute(ctx, name, tags[name]); err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) setAttribute(ctx context.Context, name, value string) error {
	fields := object.NewCustomFieldsManager(m.Client())
	key, err := attributeKey(ctx, fields, name)
	if vimfault.Is(err, &types.DuplicateName{}) { // it was defined meanwhile, for another VM
		key, err = attributeKey(ctx, fields, name)
	}
	if err == nil {
		err = fields.Set(ctx, m.Reference(), key, value)
	}
	if err != nil {
		return fmt.Errorf("setting the custom attribute %s: %w", name, err)
	}
	return nil
}

// attributeKey defines the attribute if VMs do not have it yet.
func attributeKey(ctx context.Context, fields *object.CustomFieldsManager, name string) (int32, error) {
	const forVMs = "VirtualMachine"
	defined, err := fields.Field(ctx)
	if err != nil {
		return 0, err
	}
	for _, field := range defined {
		if field.Name == name && (field.ManagedObjectType == "" || field.ManagedObjectType == forVMs) {
			return field.Key, nil
		}
	}
	field, err := fields.Add(ctx, name, forVMs, nil, nil)
	if err != nil {
		return 0, err
	}
	return field.Key, nil
}
