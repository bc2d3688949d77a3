package project

import (
	"fmt"
	"strings"
	"testing"

	"qabot/internal/forge"
	"qabot/internal/workspace"
)

func TestNothingGoesToMoreReadersUnlessAccepted(t *testing.T) {
	t.Parallel()
	repo := func(name string, readers forge.Readers) Repo {
		return Repo{new(forge.Client).Repo("acme/" + name), forge.Info{Readers: readers}}
	}
	const few, some, all = forge.Invited, forge.SignedIn, forge.Everyone
	for _, test := range []struct {
		code, tracker, records forge.Readers
		accepted               []workspace.Material
		want                   string
	}{
		{few, few, few, nil, ""},
		{all, all, few, nil, ""},
		{few, some, few, nil, "code>tracker"},
		{few, few, all, nil, "code>records tracker>records"},
		{few, few, all, []workspace.Material{workspace.Code}, "tracker>records"},
		{all, few, few, nil, "tracker>code"},
		{all, few, all, []workspace.Material{workspace.Issues}, ""},
	} {
		var flows []string
		for _, finding := range disclosures(repo("code", test.code), repo("tracker", test.tracker), repo("records", test.records), test.accepted) {
			named := strings.Split(finding.Error(), "acme/")
			flows = append(flows, fmt.Sprint(strings.Fields(named[1])[0], ">", strings.Split(named[2], ",")[0]))
		}
		if got := strings.Join(flows, " "); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
