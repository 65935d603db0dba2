package deckhouse

import (
	"rollcall/domain/calendar"
	"rollcall/domain/document"
	"rollcall/domain/source"
)

// Deckhouse's resources, as far as machine classes depend on them.

type nodeGroup struct {
	source.Open
	Spec struct {
		NodeType       source.Ignored `json:"nodeType"`
		CloudInstances struct {
			ClassReference struct {
				Kind string `json:"kind"`
				Name string `json:"name"`
			} `json:"classReference"`
			Zones                 []string       `json:"zones"`
			MinPerZone            int            `json:"minPerZone"`
			MaxPerZone            int            `json:"maxPerZone"`
			MaxSurgePerZone       *int           `json:"maxSurgePerZone"`
			MaxUnavailablePerZone int            `json:"maxUnavailablePerZone"`
			Priority              source.Dropped `json:"priority"`
			QuickShutdown         source.Dropped `json:"quickShutdown"`
			Standby               source.Dropped `json:"standby"`
			StandbyHolder         source.Dropped `json:"standbyHolder"`
		} `json:"cloudInstances"`
		NodeTemplate struct {
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
			Taints      []document.Taint  `json:"taints"`
		} `json:"nodeTemplate"`
		Update struct {
			MaxConcurrent *document.Amount `json:"maxConcurrent"`
		} `json:"update"`
		Disruptions struct {
			ApprovalMode  string     `json:"approvalMode"`
			Automatic     disruption `json:"automatic"`
			RollingUpdate disruption `json:"rollingUpdate"`
		} `json:"disruptions"`
		Chaos           source.Dropped `json:"chaos"`
		CRI             source.Dropped `json:"cri"`
		Kubelet         source.Dropped `json:"kubelet"`
		OperatingSystem source.Dropped `json:"operatingSystem"`
	} `json:"spec"`
}

type disruption struct {
	Windows             calendar.Windows `json:"windows"`
	DrainBeforeApproval source.Dropped   `json:"drainBeforeApproval"`
}

type instanceClass struct {
	source.Open
	Spec struct {
		NumCPUs            int      `json:"numCPUs"`
		Memory             int      `json:"memory"`
		RootDiskSize       int      `json:"rootDiskSize"`
		Template           string   `json:"template"`
		MainNetwork        string   `json:"mainNetwork"`
		AdditionalNetworks []string `json:"additionalNetworks"`
		Datastore          string   `json:"datastore"`
		ResourcePool       string   `json:"resourcePool"`
		DisableTimesync    *bool    `json:"disableTimesync"`
		RuntimeOptions     struct {
			Nested         *bool `json:"nestedHardwareVirtualization"`
			CPUShares      int   `json:"cpuShares"`
			CPULimit       int   `json:"cpuLimit"`
			CPUReservation int   `json:"cpuReservation"`
			MemoryShares   int   `json:"memoryShares"`
			MemoryLimit    int   `json:"memoryLimit"`
			// MemoryReservation is a percentage of Memory.
			MemoryReservation *int `json:"memoryReservation"`
		} `json:"runtimeOptions"`
	} `json:"spec"`
}

// provider is a VsphereClusterConfiguration.
type provider struct {
	source.Open
	Provider struct {
		source.Open
		Server   string `json:"server"`
		Username string `json:"username"`
		Password string `json:"password"`
		Insecure bool   `json:"insecure"`
	} `json:"provider"`
	Region          string   `json:"region"`
	Zones           []string `json:"zones"`
	Folder          string   `json:"vmFolderPath"`
	SSHPublicKey    string   `json:"sshPublicKey"`
	DisableTimesync *bool    `json:"disableTimesync"`
	Master          struct {
		source.Open
		InstanceClass struct {
			source.Open
			Template  string `json:"template"`
			Datastore string `json:"datastore"`
		} `json:"instanceClass"`
	} `json:"masterNodeGroup"`
}
