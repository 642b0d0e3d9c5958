package custom

import "github.com/irsactl/irsactl/internal/facts"

var driverControllers = map[string]facts.Controller{
	facts.SecretsStoreDriver: facts.SecretsStoreCSI,
	facts.MountpointDriver:   facts.MountpointS3,
}

func readCSIDriver(o *object, into *facts.Snapshot) {
	driver := o.resource()
	driver.Controller = driverControllers[o.Name]
	if driver.Controller == "" {
		return
	}
	for _, token := range o.spec().key("tokenRequests").items() {
		driver.TokenAudiences = append(driver.TokenAudiences, token.key("audience").text())
	}
	o.add(driver, into)
}
