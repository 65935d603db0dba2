package dataplane

import "rollcall/domain/value"

// containers are those of a data plane: the middle of each one's
// variable, its field in an OpenStackVersion, and the name of its default image.
var containers = []struct{ variable, field, image string }{
	{"frr", "edpmFrrImage", "frr"},
	{"iscsid", "edpmIscsidImage", "iscsid"},
	{"logrotate_crond", "edpmLogrotateCrondImage", "cron"},
	{"multipathd", "edpmMultipathdImage", "multipathd"},
	{"neutron_metadata_agent", "edpmNeutronMetadataAgentImage", "neutron-metadata-agent-ovn"},
	{"neutron_sriov", "edpmNeutronSriovAgentImage", "neutron-sriov-agent"},
	{"nova_compute", "novaComputeImage", "nova-compute"},
	{"ovn_controller_agent", "ovnControllerImage", "ovn-controller"},
	{"ovn_bgp_agent", "edpmOvnBgpAgentImage", "ovn-bgp-agent"},
	{"telemetry_ceilometer_compute", "ceilometerComputeImage", "telemetry-ceilometer-compute"},
	{"telemetry_ceilometer_ipmi", "ceilometerIpmiImage", "telemetry-ceilometer-ipmi"},
	{"telemetry_node_exporter", "edpmNodeExporterImage", "telemetry-node-exporter"},
}

// images returns those of the OpenStackVersion, or the defaults if there is none.
func (c *converter) images() value.Map {
	var version observed[versionStatus]
	versioned := c.only("OpenStackVersion", &version) != nil
	var images value.Map
	for _, container := range containers {
		image := value.String("quay.io/podified-antelope-centos9/openstack-" + container.image + ":current-podified")
		if versioned {
			image, _ = version.Status.ContainerImages.Get(container.field)
		}
		images.Add("edpm_"+container.variable+"_image", image)
	}
	return images
}
