package simplestreams

import (
	"encoding/json"
	"slices"
	"testing"

	"rollcall/domain/provisioning"
)

// A file lists the same images in whatever order its maps are visited, one of
// each kind. Asking for a region gives that part of the whole list, and no other.
func FuzzMirrorFiles(f *testing.F) {
	f.Add(`{"virt":"pv","_aliases":{"crsn":{"e":{"region":"east"}}},"products":{"com.ubuntu.cloud.daily:server:24.04:amd64":{"versions":{
		"2":{"items":{"a":{"crsn":"e","id":"new","size":5},"b":{"crsn":"e","id":"twin"},"c":{"region":"west","id":"far"}}},
		"1":{"region":"east","items":{"a":{"id":"old"}}}}}}}`, "daily", "east")
	f.Add(`{"products":{"x":{"version":"centos7","versions":{"":{"items":{"a":{"id":"i"}}}}},"y":{"os":"CentOS","version":"7","versions":{"":{"items":{"a":{"id":"j"},"b":null}}}}}}`, "released", "")
	f.Add(`{"index":{"a":{"datatype":"image-ids","path":"p","products":["x"],"clouds":[{"region":"E ast"}]},"b":{"datatype":"image-ids","path":"q","products":["y"],"clouds":[{"region":"west"}]}}}`, "released", "east")
	f.Fuzz(func(t *testing.T, content, stream, region string) {
		everywhere, inRegion := provisioning.ImageQuery{Stream: stream}, provisioning.ImageQuery{Stream: stream, Region: region}
		var index indexFile
		if json.Unmarshal([]byte(content), &index) == nil {
			all, some := index.productFiles(everywhere), index.productFiles(inRegion)
			if !slices.Equal(some, slices.DeleteFunc(all, func(path string) bool { return !slices.Contains(some, path) })) {
				t.Errorf("%q has the files %q, which are not among those of every region", region, some)
			}
		}
		var file productsFile
		if json.Unmarshal([]byte(content), &file) != nil {
			return
		}
		list := func(query provisioning.ImageQuery) []provisioning.Image {
			found := newest{}
			found.add(&file, query)
			return found.images()
		}
		all := list(everywhere)
		kinds := map[provisioning.Image]bool{}
		for _, image := range all {
			kind := image
			if kind.ID = ""; kinds[kind] || image.ID == "" || image.Stream != stream {
				t.Errorf("%+v is listed among %+v", image, all)
			}
			kinds[kind] = true
		}
		want := slices.DeleteFunc(all, func(image provisioning.Image) bool { return region != "" && image.Region != region })
		for range 4 {
			if got := list(inRegion); !slices.Equal(got, want) {
				t.Fatalf("%q has %+v, want %+v", region, got, want)
			}
		}
	})
}
