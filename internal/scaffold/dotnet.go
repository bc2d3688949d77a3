package scaffold

import (
	"path"
	"regexp"
	"slices"

	"qabot/internal/workspace"
)

var (
	runsDotnet    = regexp.MustCompile(`\bdotnet test\b`)
	dotnetLinters = []linter{{"dotnet-format", "dotnet", regexp.MustCompile(`^(dotnet format\b.*--verify-no-changes.*)`)}}
)

func findDotnet(d *detection) {
	projects := d.find("*.csproj", "*.fsproj", "*.vbproj")
	// dotnet refuses to choose between several files, so one is named.
	targets := slices.DeleteFunc(d.find("*.sln", "*.slnx"), func(name string) bool { return path.Dir(name) != "." || len(projects) == 0 })
	if len(targets) == 0 {
		targets = slices.DeleteFunc(slices.Clone(projects), func(name string) bool {
			return !d.mentions("Microsoft.NET.Test.Sdk", name) && !d.mentions("MSTest", name)
		})
	} else {
		targets = targets[:1]
	}
	for _, target := range targets {
		run := "dotnet test " + shellWord(target) + ` --logger trx --results-directory "$QA_OUT"`
		c := check{Title: "The tests of " + target + " pass", covers: runsDotnet, Runner: workspace.Runner{
			Name: "dotnet-test", Requires: []string{"dotnet"},
			Run: run, Only: run + ` --filter "FullyQualifiedName~${QA_TEST%%[ (]*}"`, Report: report("trx", "$QA_OUT/*.trx"),
		}}
		if d.mentions("coverlet.collector", projects...) {
			c.Run += ` --collect "XPlat Code Coverage"`
			c.Coverage = report("cobertura", "$QA_OUT/*/coverage.cobertura.xml")
		}
		d.add(".", c)
	}
	d.addLinters(".", "", dotnetLinters)
}
