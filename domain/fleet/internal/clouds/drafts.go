package clouds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/machineclass"
	"rollcall/domain/natural"
	"rollcall/domain/pool"
	"rollcall/domain/source"
)

// CloudTrial is the test of a cloud that is being edited, with what could be named in it.
type CloudTrial struct {
	CloudTest
	// Offers is nil if the cloud did not answer.
	Offers *pool.Offers
}

// TryCloud tests the text of a cloud, of which only the way in need be right yet. It sends
// a Secret to an address that the text gives, so it is for those who could save that, and is audited.
func (s *Service) TryCloud(ctx context.Context, text string) (_ CloudTrial, err error) {
	name, spec, mistakes := readDraft(text)
	key, provider := document.KindCloud.Key("", cmp.Or(name, "unnamed")), spec.Provider()
	trial := CloudTrial{CloudTest: CloudTest{Cloud: name, Provider: provider.Traits().Name, Problems: mistakes}}
	var endpoint pool.Endpoint
	err = permit.Update(ctx, s.config.Store, "test a cloud that is being edited", key, func(tx state.Tx) (err error) {
		if len(mistakes) > 0 {
			return nil
		}
		if secret := provider.Secret(); secret != "" {
			if err := access.RequireSecret(ctx, secret); err != nil {
				return err
			}
		}
		endpoint, err = s.core().endpointFor(ctx, tx, key.Name, spec)
		if err != nil {
			return err
		}
		return access.Record(ctx, tx, "test unsaved cloud", key.String(), addressesOf(spec))
	})
	if refusal, is := errors.AsType[*fault.Error](err); is && refusal.Code == fault.Conflict {
		trial.Problems, err = []string{refusal.Message}, nil
	}
	if err != nil || len(trial.Problems) > 0 {
		return trial, err
	}
	if err := s.try(ctx, &trial, endpoint, machineclass.Samples(name, spec)); err != nil {
		trial.Problems = append(trial.Problems, fault.Words(err)+".")
	}
	trial.OK = len(trial.Problems) == 0
	return trial, nil
}

// readDraft returns a cloud as far as it can be read, and its mistakes but for those that a test can do with.
func readDraft(text string) (name string, spec *document.Cloud, mistakes []string) {
	var report fault.Report
	spec = &document.Cloud{}
	for _, tree := range source.Read(source.File{Content: []byte(text)}, &report) {
		if doc, known := document.Decode(tree, "", &report); known && doc.Kind == document.KindCloud {
			name, spec = doc.Metadata.Name, doc.Spec.(*document.Cloud)
		}
	}
	refusal, _ := errors.AsType[*fault.Error](report.Err())
	if refusal == nil {
		return name, spec, nil
	}
	for _, problem := range refusal.Problems {
		isIn := func(part string) bool { return strings.HasPrefix(problem.Field, part) }
		if !slices.ContainsFunc([]string{"metadata", "spec.machineTypes", "spec.images", "spec.storagePools", "spec.imageSources", "spec.defaults"}, isIn) {
			mistakes = append(mistakes, fault.Problem{Position: fault.Position{Field: problem.Field}, Message: problem.Message + "."}.String())
		}
	}
	return name, spec, mistakes
}

func addressesOf(spec *document.Cloud) string {
	addresses := []string{spec.VSphere.URL, spec.Libvirt.URI}
	for _, zone := range spec.Zones {
		addresses = append(addresses, zone.URI)
	}
	return strings.Join(strings.Fields(strings.Join(addresses, " ")), ", ")
}

// try has a session of its own, which no rollout can come to use.
func (s *Service) try(ctx context.Context, trial *CloudTrial, endpoint pool.Endpoint, classes []machineclass.Class) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	provider, err := s.config.Connector.Connect(ctx, endpoint)
	if err != nil {
		return err
	}
	defer provider.Close()
	var offers pool.Offers
	if browser, can := provider.(pool.Browser); can {
		offers, err = browser.Offers(ctx)
	}
	if err != nil {
		return err
	}
	for _, names := range []*[]string{&offers.Storage, &offers.Networks, &offers.Images, &offers.Datacenters, &offers.Clusters} {
		slices.SortFunc(*names, natural.Compare)
		*names = slices.Compact(*names)
	}
	trial.Offers = &offers
	for _, class := range classes {
		problems, err := provider.Check(ctx, class)
		if err != nil {
			return fmt.Errorf("looking for what the cloud names: %w", err)
		}
		trial.Problems = texts.AppendNew(trial.Problems, problems...)
	}
	return nil
}
