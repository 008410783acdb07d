"""Any other machine, such as a pump, fan or mill: its file lists targets and inputs."""

from forewarn.equipment.template import Kind

KIND = Kind("generic")
