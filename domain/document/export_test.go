package document

import (
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// AddToyProvider adds a second provider, which a cloud gives by having the region toy. The test cannot be parallel.
func AddToyProvider(t *testing.T) {
	t.Helper()
	before := providers
	t.Cleanup(func() { providers = before })
	providers = append(providers, func(c *Cloud) Provider { return toy(c.Region == "toy") })
}

type toy bool

func (toy) Traits() Traits {
	return Traits{Name: "toy", Title: "Toy", Storage: "shelf", MostCPUs: 2, MostMemory: "8Gi", MostDisk: "1Ti", MostDataDisks: 1}
}

func (toy) Site(zone Zone, _ MachineType, _ Image) Site {
	return Site{Provider: "toy", Settings: map[string]string{"box": "box-" + zone.Name}}
}

func (toy) compared(site Site) []Setting {
	return []Setting{{Name: "zone.box", Value: site.Settings["box"], Source: "placement"}}
}

func (t toy) Given() bool                                          { return bool(t) }
func (toy) Secret() string                                         { return "" }
func (toy) DefaultNetwork(Zone) string                             { return "string" }
func (toy) DefaultStorage(Zone) string                             { return "top" }
func (toy) validate(source.Place, *fault.Report)                   {}
func (toy) validateZone(Zone, source.Place, *fault.Report)         {}
func (toy) validateType(*MachineType, source.Place, *fault.Report) {}
func (toy) places(site Site) []string                              { return []string{site.Settings["box"]} }
func (toy) scope(Site) string                                      { return "" }
func (toy) withStorage(site Site, _ string) Site                   { return site }
