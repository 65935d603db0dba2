package gardener

import (
	"time"

	"rollcall/domain/dialect/mcm"
	"rollcall/domain/document"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// Gardener's resources, as far as machine classes depend on them.

type worker struct {
	source.Open
	Metadata struct {
		source.Open
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec struct {
		source.Open
		Type           string          `json:"type"`
		Region         string          `json:"region"`
		SecretRef      mcm.Reference   `json:"secretRef"`
		SSHPublicKey   string          `json:"sshPublicKey"`
		Infrastructure *infrastructure `json:"infrastructureProviderStatus"`
		Pools          []pool          `json:"pools"`
	} `json:"spec"`
	Status struct {
		source.Open
		ProviderStatus struct {
			source.Open
			MachineImages []struct {
				Name string `json:"name"`
				imageVersion
			} `json:"machineImages"`
		} `json:"providerStatus"`
	} `json:"status"`
}

type infrastructure struct {
	source.Open
	VSphereConfig struct {
		source.Open
		Region string                             `json:"region"`
		Folder string                             `json:"folder"`
		Zones  source.Ordered[document.Placement] `json:"zoneConfigs"`
	} `json:"vsphereConfig"`
	NSXT struct {
		source.Open
		SegmentName string `json:"segmentName"`
	} `json:"nsxtInfraState"`
}

type pool struct {
	Name              string             `json:"name"`
	MachineType       string             `json:"machineType"`
	MachineImage      document.ImageName `json:"machineImage"`
	Minimum           int                `json:"minimum"`
	Maximum           int                `json:"maximum"`
	MaxSurge          value.Value        `json:"maxSurge"`
	MaxUnavailable    value.Value        `json:"maxUnavailable"`
	Zones             []string           `json:"zones"`
	UserData          string             `json:"userData"`
	Labels            map[string]string  `json:"labels"`
	Annotations       map[string]string  `json:"annotations"`
	Taints            []document.Taint   `json:"taints"`
	KubernetesVersion string             `json:"kubernetesVersion"`
	ProviderConfig    value.Value        `json:"providerConfig"`
	Volume            *struct {
		source.Open
		Size document.Quantity `json:"size"`
		Type string            `json:"type"`
	} `json:"volume"`
	NodeTemplate *struct {
		Capacity map[string]document.Quantity `json:"capacity"`
	} `json:"nodeTemplate"`
	Controller struct {
		DrainTimeout    document.Duration `json:"machineDrainTimeout"`
		HealthTimeout   document.Duration `json:"machineHealthTimeout"`
		CreationTimeout document.Duration `json:"machineCreationTimeout"`
		MaxEvictRetries *int              `json:"maxEvictRetries"`
		NodeConditions  []string          `json:"nodeConditions"`
	} `json:"machineControllerManager"`
	Architecture          source.Ignored `json:"architecture"`
	DataVolumes           source.Dropped `json:"dataVolumes"`
	KubeletDataVolumeName source.Dropped `json:"kubeletDataVolumeName"`
}

type profile struct {
	source.Open
	Spec struct {
		source.Open
		MachineTypes  []machineType `json:"machineTypes"`
		MachineImages []images      `json:"machineImages"`
		Config        struct {
			source.Open
			NamePrefix    string   `json:"namePrefix"`
			Regions       []region `json:"regions"`
			MachineImages []images `json:"machineImages"`
			Options       []struct {
				Name                         string            `json:"name"`
				MemoryReservationLockedToMax *bool             `json:"memoryReservationLockedToMax"`
				ExtraConfig                  map[string]string `json:"extraConfig"`
			} `json:"machineTypeOptions"`
		} `json:"providerConfig"`
	} `json:"spec"`
}

type machineType struct {
	source.Open
	Name    string            `json:"name"`
	CPU     document.Quantity `json:"cpu"`
	Memory  document.Quantity `json:"memory"`
	Storage *struct {
		source.Open
		Size document.Quantity `json:"size"`
	} `json:"storage"`
}

type region struct {
	source.Open
	Name          string   `json:"name"`
	Host          string   `json:"vsphereHost"`
	Insecure      bool     `json:"vsphereInsecureSSL"`
	MachineImages []images `json:"machineImages"`
}

type images struct {
	source.Open
	Name     string         `json:"name"`
	Versions []imageVersion `json:"versions"`
}

type imageVersion struct {
	source.Open
	Version string `json:"version"`
	Path    string `json:"path"`
	GuestID string `json:"guestId"`
}

type shoot struct {
	source.Open
	Spec struct {
		source.Open
		CloudProfileName string `json:"cloudProfileName"`
		Region           string `json:"region"`
		Kubernetes       struct {
			source.Open
			Version string `json:"version"`
		} `json:"kubernetes"`
		Provider struct {
			source.Open
			Workers []struct {
				source.Open
				Name string `json:"name"`
				CRI  struct {
					source.Open
					Name string `json:"name"`
				} `json:"cri"`
			} `json:"workers"`
		} `json:"provider"`
		SystemComponents struct {
			source.Open
			NodeLocalDNS toggle `json:"nodeLocalDNS"`
		} `json:"systemComponents"`
		Hibernation toggle `json:"hibernation"`
	} `json:"spec"`
	Status struct {
		source.Open
		Credentials struct {
			source.Open
			Rotation struct {
				source.Open
				CertificateAuthorities rotation `json:"certificateAuthorities"`
				ServiceAccountKey      rotation `json:"serviceAccountKey"`
			} `json:"rotation"`
		} `json:"credentials"`
	} `json:"status"`
}

type toggle struct {
	source.Open
	Enabled bool `json:"enabled"`
}

type rotation struct {
	source.Open
	LastInitiationTime time.Time `json:"lastInitiationTime"`
}

type cluster struct {
	source.Open
	Spec struct {
		source.Open
		CloudProfile *profile `json:"cloudProfile"`
		Shoot        *shoot   `json:"shoot"`
	} `json:"spec"`
}

type secret struct {
	source.Open
	Data       map[string]string `json:"data"`
	StringData map[string]string `json:"stringData"`
}
