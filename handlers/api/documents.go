package api

import (
	"context"
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

// AtVersion is the parameters that read a document.
type AtVersion struct {
	Named
	Version int  `query:"version" minimum:"0" doc:"An earlier version."`
	Reveal  bool `query:"reveal" doc:"Gives secret values. It is for admins, and is audited."`
}

type documentReply struct {
	Status int
	ETag   string `header:"ETag"`
	Body   *document.Document
}

// kindRoutes serves the documents of one kind.
type kindRoutes struct {
	*api
	kind document.Kind
}

func (a *api) documentRoutes() {
	for _, kind := range document.Kinds() {
		k, list := kindRoutes{a, kind}, "/"+kind.Plural()
		item := list + "/{name}"
		answer(a, http.StatusOK, "GET "+list, fmt.Sprintf("List each %s", kind), k.list)
		route(a, http.StatusOK, "GET "+item, fmt.Sprintf("Read one %s", kind), k.get)
		route(a, http.StatusOK, "PUT "+item, fmt.Sprintf("Create or replace one %s", kind), k.put)
		act(a, "DELETE "+item, fmt.Sprintf("Delete one %s", kind), k.delete)
		route(a, http.StatusOK, "GET "+item+"/source", "Read it as its author wrote it", k.source)
		answer(a, http.StatusOK, "GET "+item+"/versions", "List its versions, newest first", k.versions)
		answer(a, http.StatusOK, "GET "+item+"/used-by", "List the documents that name it", k.usedBy)
	}
	route(a, http.StatusOK, "PUT /nodesets/{name}/nodes/{node}", "Add or replace one node", a.putNode)
	act(a, "DELETE /nodesets/{name}/nodes/{node}", "Remove one node", func(ctx context.Context, in *NodeEdit) error {
		_, err := a.Fleet.Apply(ctx, in.on(ctx, fleet.DeleteNode(in.nodeSet(), in.Node)))
		return err
	})
	answer(a, http.StatusOK, "GET /environments", "List the environments", func(ctx context.Context, _ *struct{}) (paging.Page[string], error) {
		return whole(a.Fleet.Environments(ctx))
	})
	answer(a, http.StatusOK, "GET /networks/{name}/leases", "List a network's subnets with their leases", func(ctx context.Context, in *Named) (paging.Page[fleet.SubnetUsage], error) {
		return whole(a.Fleet.Subnets(ctx, in.Name))
	})
}

func (k kindRoutes) key(in Named) document.Key { return k.kind.Key(in.Environment, in.Name) }

func (k kindRoutes) list(ctx context.Context, in *struct {
	InEnvironment
	Paged
}) (paging.Page[*document.Document], error) {
	stored, err := k.Fleet.Documents(ctx, k.kind, in.Environment, in.page())
	if err != nil {
		return paging.Page[*document.Document]{}, err
	}
	return paging.Map(stored, func(stored fleet.Stored) (*document.Document, error) { return stored.Document, nil })
}

func (k kindRoutes) read(ctx context.Context, in *AtVersion) (fleet.Stored, error) {
	if in.Reveal {
		return k.Fleet.RevealDocument(ctx, k.key(in.Named), in.Version)
	}
	return k.Fleet.Document(ctx, k.key(in.Named), in.Version)
}

func (k kindRoutes) get(ctx context.Context, in *AtVersion) (*documentReply, error) {
	stored, err := k.read(ctx, in)
	return &documentReply{Status: http.StatusOK, ETag: etagOf(stored.Number), Body: stored.Document}, err
}

type sourceReply struct {
	ContentType string `header:"Content-Type"`
	ETag        string `header:"ETag"`
	Body        []byte
}

func (k kindRoutes) source(ctx context.Context, in *AtVersion) (*sourceReply, error) {
	stored, err := k.read(ctx, in)
	if err != nil {
		return nil, err
	}
	text, err := stored.Document.YAML()
	return &sourceReply{ContentType: "application/yaml", ETag: etagOf(stored.Number), Body: []byte(text)}, err
}

func (k kindRoutes) put(ctx context.Context, in *struct {
	Named
	Conditional
	text
}) (*documentReply, error) {
	edit := in.on(ctx, fleet.Put(k.key(in.Named), in.file))
	if in.onlyReplaces() {
		edit = edit.IfVersion(func(current int) bool { return current != 0 })
	}
	plan, err := k.Fleet.Apply(ctx, edit)
	if err != nil {
		return nil, err
	}
	saved, status := &AtVersion{Named: in.Named}, http.StatusOK
	for _, changed := range plan.Documents {
		if saved.Version = changed.Version; changed.Action == fleet.Created {
			status = http.StatusCreated
		}
	}
	out, err := k.get(ctx, saved)
	out.Status = status
	return out, err
}

func (k kindRoutes) delete(ctx context.Context, in *struct {
	Named
	Conditional
}) error {
	_, err := k.Fleet.Apply(ctx, in.on(ctx, fleet.Delete(k.key(in.Named))))
	return err
}

func (k kindRoutes) versions(ctx context.Context, in *struct {
	Named
	Paged
}) (paging.Page[fleet.Version], error) {
	return k.Fleet.Versions(ctx, k.key(in.Named), in.page())
}

func (k kindRoutes) usedBy(ctx context.Context, in *Named) (paging.Page[fleet.Referrer], error) {
	usage, err := k.Fleet.Usage(ctx, k.key(*in))
	list, err := whole(usage.Visible, err)
	if usage.Hidden > 0 {
		list.Warn("It is also used by " + english.Plural(usage.Hidden, "document", "") + " that you cannot see.")
	}
	return list, err
}

// NodeEdit is the parameters of a write to one node.
type NodeEdit struct {
	Named
	Conditional
	Node string `path:"node"`
}

type nodeReply struct {
	Status int
	ETag   string `header:"ETag"`
	Body   *fleet.Plan
}

func (a *api) putNode(ctx context.Context, in *struct {
	NodeEdit
	text
}) (*nodeReply, error) {
	put := fleet.PutNode
	if in.onlyReplaces() {
		put = fleet.ReplaceNode
	}
	plan, err := a.Fleet.Apply(ctx, in.on(ctx, put(in.nodeSet(), in.Node, in.file)))
	if err != nil {
		return nil, err
	}
	out := &nodeReply{Status: http.StatusOK, Body: plan}
	for _, changed := range plan.Documents {
		out.ETag = etagOf(changed.Version)
	}
	if plan.Creates(in.nodeSet(), in.Node) {
		out.Status = http.StatusCreated
	}
	return out, nil
}
