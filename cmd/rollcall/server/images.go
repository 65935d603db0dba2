package server

import (
	"context"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/outbound"
	"rollcall/domain/provisioning"
)

// confinedImages reads a source that is a folder only where an admin has allowed that.
type confinedImages struct {
	reader  fleet.ImageReader
	folders outbound.Folders
}

func (c confinedImages) Images(ctx context.Context, query provisioning.ImageQuery) ([]provisioning.Image, error) {
	if written := query.Source.Folder; written != "" {
		var allowed bool
		if query.Source.Folder, allowed = c.folders.Resolve(written); !allowed {
			return nil, fault.New(fault.Invalid, "%s is not a folder that the server may read; correct the path, or ask an admin to start the server with --allow-image-path", written)
		}
	}
	return c.reader.Images(ctx, query)
}
