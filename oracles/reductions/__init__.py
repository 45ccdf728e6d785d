"""Problems that are solved by turning them into another."""
