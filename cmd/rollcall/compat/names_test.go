package compat

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// storeGrew is the one change that apidiff calls incompatible and that is allowed: a new method of fleet.Tx or
// of one of its parts. Only Rollcall's own store implements them, and it could otherwise never keep anything new.
var storeGrew = regexp.MustCompile(`^\w*Domain_fleet_\w*Tx\.\w+: added$`)

func TestReleasedGoNamesRemain(t *testing.T) {
	t.Parallel()
	loaded := must(packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes}, "rollcall/..."))
	if packages.PrintErrors(loaded) > 0 {
		t.Fatal("the module does not compile")
	}
	o := outline{known: map[string]*types.Package{}, imports: map[string]bool{}, seen: map[types.Object]bool{}}
	for _, pkg := range loaded {
		dependOn(pkg.Dir)
		o.known[pkg.PkgPath] = pkg.Types
	}
	today := o.write(loaded)
	for _, change := range apidiff.Changes(o.compile(released("names.txt", today)), o.compile(today)).Changes {
		if !change.Compatible && !storeGrew.MatchString(change.Message) {
			t.Error(change.Message)
		}
	}
}

// outline writes the module's exported names as the source of one package, where fleet.Plan is Domain_fleet_Plan.
// Source outlives a version of Go, and only within one package does apidiff follow an alias to a type that has moved.
type outline struct {
	known   map[string]*types.Package
	imports map[string]bool
	seen    map[types.Object]bool
	queue   []types.Object
	lines   []string
	aliases int
}

func isPublic(pkg *types.Package) bool {
	return pkg.Name() != "main" && !slices.Contains(strings.Split(pkg.Path(), "/"), "internal")
}

func (o *outline) write(loaded []*packages.Package) string {
	for _, pkg := range loaded {
		for _, name := range pkg.Types.Scope().Names() {
			if isPublic(pkg.Types) && token.IsExported(name) {
				o.name(pkg.Types.Scope().Lookup(name))
			}
		}
	}
	for i := 0; i < len(o.queue); i++ {
		o.declare(o.queue[i])
	}
	slices.Sort(o.lines)
	return strings.Join(slices.Concat([]string{"package rollcall"}, slices.Sorted(maps.Keys(o.imports)), o.lines), "\n") + "\n"
}

var (
	punctuation = regexp.MustCompile(`\W`)
	qualified   = regexp.MustCompile(`«(.*?)»\.(\w+)`)
	madeUp      = regexp.MustCompile(`#\w+ `) // the compiler's name for a result that has none
)

// name returns that of an object in the outline, and sees to it that it is declared or imported.
func (o *outline) name(object types.Object) string {
	inner, own := strings.CutPrefix(object.Pkg().Path(), "rollcall/")
	prefix := punctuation.ReplaceAllString(inner, "_")
	if !own {
		o.imports[fmt.Sprintf("import %s %q", prefix, inner)] = true
		return prefix + "." + object.Name()
	}
	if !o.seen[object] {
		o.seen[object] = true
		o.queue = append(o.queue, object)
	}
	name := strings.ToUpper(prefix[:1]) + prefix[1:] + "_" + object.Name()
	if !object.Exported() || !isPublic(object.Pkg()) {
		return "hidden" + name
	}
	return name
}

func (o *outline) spell(t types.Type) string {
	text := types.TypeString(t, func(pkg *types.Package) string {
		o.known[pkg.Path()] = pkg
		return "«" + pkg.Path() + "»"
	})
	return qualified.ReplaceAllStringFunc(text, func(reference string) string {
		parts := qualified.FindStringSubmatch(reference)
		return o.name(o.known[parts[1]].Scope().Lookup(parts[2]))
	})
}

func (o *outline) add(format string, values ...any) {
	o.lines = append(o.lines, fmt.Sprintf(format, values...))
}

func (o *outline) signature(function *types.Func) string {
	return madeUp.ReplaceAllString(strings.TrimPrefix(o.spell(function.Type()), "func"), "_ ")
}

func (o *outline) declare(object types.Object) {
	name := o.name(object)
	switch object := object.(type) {
	case *types.Const:
		kind := o.spell(object.Type())
		if strings.HasPrefix(kind, "untyped") {
			kind = ""
		}
		o.add("const %s %s = %s", name, kind, object.Val().ExactString())
	case *types.Var:
		o.add("var %s %s", name, o.spell(object.Type()))
	case *types.Func:
		o.add("func %s%s {}", name, o.signature(object))
	case *types.TypeName:
		o.declareType(name, object.Type())
	}
}

func (o *outline) declareType(name string, t types.Type) {
	switch t := t.(type) {
	case *types.Alias:
		o.add("type %s%s = %s", name, o.parameters(t.TypeParams()), o.spell(t.Rhs()))
	case *types.Named:
		o.add("type %s%s %s", name, o.parameters(t.TypeParams()), o.shape(t.Underlying()))
		for method := range t.Methods() {
			if method.Exported() {
				o.add("func (%s) %s%s {}", o.spell(method.Signature().Recv().Type()), method.Name(), o.signature(method))
			}
		}
	}
}

func (o *outline) parameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var all []string
	for parameter := range list.TypeParams() {
		all = append(all, parameter.Obj().Name()+" "+o.spell(parameter.Constraint()))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

// shape leaves out private fields, but not what they promote or that they forbid ==.
func (o *outline) shape(t types.Type) string {
	record, isStruct := t.(*types.Struct)
	if !isStruct {
		return o.spell(t)
	}
	var fields []string
	for field := range record.Fields() {
		if field.Exported() {
			fields = append(fields, field.Name()+" "+o.spell(field.Type()))
		}
		if field.Embedded() {
			// Under a private name, since the outline's name for the type is not the field's.
			o.aliases++
			o.add("type embedded%d = %s", o.aliases, o.spell(field.Type()))
			fields = append(fields, fmt.Sprint("embedded", o.aliases))
		}
	}
	if !types.Comparable(record) {
		fields = append(fields, "_ func()")
	}
	return "struct{" + strings.Join(fields, "; ") + "}"
}

// Import gives an outline the other modules' packages that today's names mention.
func (o *outline) Import(path string) (*types.Package, error) {
	pkg := o.known[path]
	if pkg == nil {
		return nil, fmt.Errorf("no exported name mentions %s any more", path)
	}
	pkg.MarkComplete()
	return pkg, nil
}

func (o *outline) compile(source string) *types.Package {
	files := token.NewFileSet()
	file := must(parser.ParseFile(files, "names.txt", source, 0))
	config := types.Config{Importer: o, IgnoreFuncBodies: true}
	return must(config.Check("rollcall", files, []*ast.File{file}, nil))
}
